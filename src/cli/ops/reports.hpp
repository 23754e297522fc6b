#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cli/ops/filters.hpp"

/// `layby parked list`, `causes` and `show`.
namespace layby::cli {

/// Without `limit`, a table has the first 100 entries, and --json has all.
void list_entries(const OpsOptions& options, const Filters& filters, std::optional<std::uint64_t> limit);

void list_causes(const OpsOptions& options, const Filters& filters);

/// Prints the entry, its history and its first `max_records` held records.
void show_entry(const OpsOptions& options, const std::string& id, std::uint64_t max_records);

}  // namespace layby::cli
