#include "cli/ops/display.hpp"

#include <algorithm>
#include <print>

#include "cli/io/output.hpp"
#include "core/key_text.hpp"
#include "core/text.hpp"
#include "core/time.hpp"

namespace layby::cli {
namespace {

using namespace std::chrono_literals;

Row make_entry_row(const responses::EntrySummary& entry) {
  return {entry.versioned_id,
          entry.subscription.text(),
          entry.topic,
          format_entry_key(entry.key),
          entry.outcome.value_or(entry.status.get_name()),
          std::to_string(entry.held_count),
          std::to_string(entry.retry_count),
          format_age(entry.resolved_at.value_or(entry.failed_at)),
          core::truncate_utf8(entry.reason, 100)};
}

}  // namespace

std::string format_bytes(const std::optional<std::string>& bytes, std::size_t max_bytes) {
  if (!bytes) return "(null)";
  if (bytes->empty()) return "(empty)";
  return core::truncate_utf8(core::is_utf8(*bytes) ? *bytes : "0x" + core::to_hex(bytes->substr(0, max_bytes)),
                             max_bytes);
}

std::string format_entry_key(const responses::Bytes& key) {
  return key.content ? core::format_key(*key.content) : "(null)";
}

std::string format_age(const std::optional<responses::Timestamp>& timestamp) try {
  if (!timestamp) return "-";
  const Duration age = std::max(Duration{}, SystemClock{}.now() - core::parse_time(*timestamp));
  const Duration unit = age >= 24h ? 1h : age >= 10min ? Duration{1min} : Duration{1s};
  return core::format_duration(age - age % unit);
} catch (const ConfigError&) {
  return "-";
}

std::string format_offset(std::optional<Offset> offset) { return offset ? std::to_string(*offset) : "-"; }

std::string format_entry_table(std::span<const responses::EntrySummary> entries) {
  std::vector<Row> rows{{"ID", "SUBSCRIPTION", "TOPIC", "KEY", "STATUS", "HELD", "RETRIES", "AGE", "REASON"}};
  for (const responses::EntrySummary& entry : entries) rows.push_back(make_entry_row(entry));
  return format_table(rows);
}

Row make_role_row(const responses::RoleSummary& role) {
  const std::string lease =
      !role.lease ? "none" : (role.lease->live ? "live until " : "expired at ") + role.lease->deadline;
  return {role.role, role.holder.value_or("-"), role.term ? std::to_string(*role.term) : "-", role.token.value_or("-"),
          lease};
}

void print_role_list(const std::vector<responses::RoleSummary>& roles, bool as_json) {
  std::vector<Row> rows{{"ROLE", "HOLDER", "TERM", "TOKEN", "LEASE", "STANDBYS"}};
  for (const responses::RoleSummary& role : roles) {
    if (as_json) print_response(role);
    rows.emplace_back(make_role_row(role)).push_back(std::to_string(role.standbys.size()));
  }
  if (!as_json) write_output(format_table(rows));
}

void warn_if_stale(const std::optional<std::string>& staleness_reason) {
  if (staleness_reason)
    std::println(stderr, "warning: this may be out of date: {}", core::escape_control_chars(*staleness_reason));
}

}  // namespace layby::cli
