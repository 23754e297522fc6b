#pragma once

#include <stop_token>
#include <string>

#include "ops/context.hpp"
#include "ops/leader/erasure/erasure_plan.hpp"
#include "ops/leader/erasure/erasure_scope.hpp"
#include "ops/readers/archive_reader.hpp"

namespace layby::ops {

/// Searches the view and the topics for all that remains of `scope`, and returns the plan that removes it and then
/// finishes the erasure. The plan refers to `context` and `scope`, and is incomplete if `stop` was requested.
/// Throws BrokerError or FormatError.
ErasurePlan plan_erasure(const Context& context, const ErasureScope& scope, ArchiveReader& archive,
                         const std::stop_token& stop);

/// Gives the erasure its verdict, and deletes its command, which has the key.
void finish_erasure(const Context& context, const ErasureScope& scope, Answer::Result result, const std::string& detail,
                    Aggregate& aggregate);

}  // namespace layby::ops
