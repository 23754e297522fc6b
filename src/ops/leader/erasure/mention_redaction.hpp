#pragma once

#include <cstdint>
#include <stop_token>
#include <string_view>
#include <vector>

#include "ops/context.hpp"
#include "ops/leader/erasure/erasure_plan.hpp"
#include "ops/leader/erasure/erasure_scope.hpp"
#include "ops/readers/archive_reader.hpp"

namespace layby::ops {

/// The `by` of a message that an erasure wrote to the command topic in place of one that mentioned the key.
inline constexpr std::string_view redaction_operator = "system:erasure";

/// Adds the steps that redact the scope's key where other entries' reasons and operators' notes mention it, and that
/// remove preview digests: in the view, in `command_partitions` and in the archive, which `archive` must have indexed.
/// Returns the number of mentions. The steps refer to `scope`. Throws BrokerError or FormatError.
std::uint64_t plan_mention_redaction(const Context& context, const ErasureScope& scope,
                                     const std::vector<broker::TopicPartition>& command_partitions,
                                     ArchiveReader& archive, ErasurePlan& plan, const std::stop_token& stop);

}  // namespace layby::ops
