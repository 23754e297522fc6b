#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cli/ops/client.hpp"
#include "cli/ops/display.hpp"
#include "ops/api/responses/entry_summary.hpp"

namespace layby::cli {

inline constexpr std::uint64_t max_page_size = 1000;

/// The options that select entries.
struct Filters {
  /// SERVICE or SERVICE/SUBSCRIPTION.
  std::optional<std::string> service{};
  std::optional<std::string> subscription{};
  std::optional<std::string> topic{};
  std::optional<std::string> key{};
  std::optional<std::string> search{};
  std::optional<std::string> cause{};
  /// Each is a time, or a duration before now.
  std::optional<std::string> since{};
  std::optional<std::string> until{};
  std::vector<std::string> statuses{};
  /// Unlike `key`, it is never interpreted as a key's printed form.
  std::optional<std::string> key_base64{};

  /// Adds only --service and --subscription.
  void add_names_to(Command& command);
  /// Adds only --key and --key-base64.
  void add_keys_to(Command& command);
  void add_to(Command& command);

  /// Returns the API's query parameters. Throws ConfigError.
  [[nodiscard]] http::Fields to_query() const;
};

/// Calls `visit` for up to `limit` items of a route with cursor pagination. Returns the first page's total.
template <class Page>
std::uint64_t for_each_item(OpsClient& client, const OpsClient::Path& path, const http::Fields& filter_query,
                            std::uint64_t limit, const auto& visit) {
  std::uint64_t total_count = 0;
  std::optional<std::string> cursor;
  do {
    http::Fields query = filter_query;
    query.push_back({"limit", std::to_string(std::min(limit, max_page_size))});
    if (cursor) query.push_back({"after", *cursor});
    Page page = client.get<Page>(path, std::move(query));
    if (!cursor) {
      total_count = page.total_count.value();
      if constexpr (requires { page.staleness_reason; }) warn_if_stale(page.staleness_reason);
    }
    limit -= page.items.size();
    for (auto& item : page.items) visit(std::move(item));
    cursor = page.next_cursor;
  } while (cursor && limit > 0);
  return total_count;
}

/// Calls `visit` for up to `limit` entries that match `filters`. Returns how many matched at the first request.
std::uint64_t for_each_entry(OpsClient& client, const Filters& filters, std::optional<std::uint64_t> limit,
                             const std::function<void(responses::EntrySummary)>& visit);

}  // namespace layby::cli
