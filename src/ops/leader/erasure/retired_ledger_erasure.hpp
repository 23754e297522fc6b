#pragma once

#include <cstdint>
#include <stop_token>

#include "ops/context.hpp"
#include "ops/leader/erasure/erasure_plan.hpp"
#include "ops/leader/erasure/erasure_scope.hpp"

// A retired shard has no owner, so ops itself writes the erasure to the shard's ledger and held partitions.
namespace layby::ops {

/// Adds the steps that delete the scope's entries, held records and undelivered messages from the subscription's
/// retired shards, and redact the key in the other entries. Returns the number of held records. Throws FormatError or
/// BrokerError; a RefusedError, such as for a missing ACL, leaves `plan` unchanged.
std::uint64_t plan_retired_ledger_erasure(const Context& context, const ErasureScope& scope, ErasurePlan& plan,
                                          const std::stop_token& stop);

/// Returns one tombstone that deletes nothing for each retired shard's ledger and held partition, or none if ops may
/// not write them. A write lets Kafka close and then compact a segment. Throws BrokerError.
std::vector<Record> make_retired_segment_rolls(const Context& context, const SubscriptionId& subscription);

}  // namespace layby::ops
