#pragma once

#include <map>
#include <stop_token>
#include <string>

#include "ops/context.hpp"
#include "ops/leader/erasure/erasure_plan.hpp"

// Plans the removal of entry ids that are hashes of a key, and so can confirm a guess of it: legacy ids, and the ids of
// external entries. These functions read topics and throw BrokerError.
namespace layby::ops {

/// Maps each id that must be removed to the one that replaces it.
using IdReplacements = std::map<std::string, std::string>;

/// Adds the steps that replace ids in jobs' sets, and delete the job commands that list them.
void plan_id_replacement(const Context& context, const IdReplacements& replacements, ErasurePlan& plan,
                         const std::stop_token& stop);

/// Adds the step that erases an entry and the actions in its history.
void plan_entry_erasure(const View& view, const SubscriptionId& subscription, std::string id, ErasurePlan& plan);

/// Plans the removal of the legacy ids that an older replica's erasures left in the log.
ErasurePlan plan_legacy_id_cleanup(const Context& context, Time now, const std::stop_token& stop);

}  // namespace layby::ops
