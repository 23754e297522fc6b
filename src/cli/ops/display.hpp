#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "cli/io/printing.hpp"
#include "cli/ops/client.hpp"
#include "ops/api/responses/entry_summary.hpp"
#include "ops/api/responses/roles.hpp"

/// Formats API responses for a terminal. Tables and warnings escape control characters.
namespace layby::cli {

inline constexpr std::size_t max_shown_value_bytes = 2000;

inline constexpr const char* no_subscriptions_message =
    "No service reports here. One does once it runs with this broker and --context.";

/// Prints `response` as one line of JSON, including the fields that this release does not know.
template <class Response>
void print_response(Response response) {
  print_json_line(responses::to_json(std::move(response)));
}

/// Formats up to `max_bytes` of a header or value: as text if it is UTF-8, and otherwise in hexadecimal.
std::string format_bytes(const std::optional<std::string>& bytes, std::size_t max_bytes);

/// Returns the printed form of an entry key, or "(null)".
std::string format_entry_key(const responses::Bytes& key);

/// Returns the time since `timestamp`, such as 3m or 2h5m, or "-" if it is null or invalid.
std::string format_age(const std::optional<responses::Timestamp>& timestamp);

/// Returns "-" for null.
std::string format_offset(std::optional<Offset> offset);

std::string format_entry_table(std::span<const responses::EntrySummary> entries);

/// Returns the name, holder, term, token and lease.
Row make_role_row(const responses::RoleSummary& role);
void print_role_list(const std::vector<responses::RoleSummary>& roles, bool as_json);

/// Prints a warning to standard error if `staleness_reason` is set.
void warn_if_stale(const std::optional<std::string>& staleness_reason);

}  // namespace layby::cli
