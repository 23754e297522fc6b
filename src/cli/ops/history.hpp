#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "cli/ops/filters.hpp"
#include "ops/api/responses/actions.hpp"

namespace layby::cli {

/// Formats the actions on one entry.
std::string format_entry_history(std::span<const responses::ActionSummary> actions);

/// `layby parked history`: prints the latest `limit` actions and jobs. Only the service and subscription of `filters`
/// may be set.
void print_history(const OpsOptions& options, const Filters& filters, std::uint64_t limit);

}  // namespace layby::cli
