#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "cli/ops/filters.hpp"
#include "ops/api/responses/records.hpp"

/// `layby archive`.
namespace layby::cli {

/// The options that select archived records.
struct ArchiveFilters {
  Filters common{};
  std::optional<std::string> entry_id{};
  std::optional<std::string> operator_name{};

  void add_to(Command& command);
  [[nodiscard]] http::Fields to_query() const;
};

/// Calls `visit` for up to `limit` matching records, latest first, without their values and headers. Returns how many
/// matched at the first request.
std::uint64_t for_each_archived_record(OpsClient& client, const ArchiveFilters& filters, std::uint64_t limit,
                                       const std::function<void(responses::ArchivedRecord)>& visit);

/// Without `limit`, a table has the latest 100 records, and --json has all.
void list_archive(const OpsOptions& options, const ArchiveFilters& filters, std::optional<std::uint64_t> limit);

/// Prints the records in the input format of `layby produce --json`.
void export_archive(const OpsOptions& options, const ArchiveFilters& filters);

}  // namespace layby::cli
