#include "cli/ops/filters.hpp"

#include "core/time.hpp"
#include "ops/api/responses/entries.hpp"

namespace layby::cli {
namespace {

/// Converts a time, or a duration before now, to RFC 3339.
std::optional<std::string> resolve_time(const std::optional<std::string>& text) {
  if (!text) return std::nullopt;
  const bool is_time = text->find_first_of("-:") != std::string::npos;
  return core::format_time(is_time ? core::parse_time(*text) : SystemClock{}.now() - core::parse_duration(*text));
}

}  // namespace

// Filters are command-line only: a LAYBY_TOPIC or config file for `layby run` must not change which entries match.
void Filters::add_names_to(Command& command) {
  command.add_option("--service", service, "Only this service, or SERVICE/SUBSCRIPTION").set_command_line_only();
  command.add_option("--subscription", subscription, "Only subscriptions of this name").set_command_line_only();
}

void Filters::add_keys_to(Command& command) {
  command.add_option("--key", key, "Only this key, literally or as layby prints it").set_command_line_only();
  command.add_option("--key-base64", key_base64, "Only the key with exactly these bytes").set_command_line_only();
}

void Filters::add_to(Command& command) {
  add_names_to(command);
  command.add_option("--topic", topic, "Only this source topic").set_command_line_only();
  add_keys_to(command);
  command.add_option("--search", search, "Only keys with this prefix, or with this as their last number")
      .set_command_line_only();
  command.add_option("--status", statuses, "attention, scheduled, exhausted, unrecoverable, draining or resolved")
      .set_choices({"attention", "scheduled", "exhausted", "unrecoverable", "draining", "resolved"})
      .set_command_line_only();
  command
      .add_option("--cause", cause,
                  "A cause's id, or words of a reason; ids and numbers other than a status are ignored")
      .set_command_line_only();
  command.add_option("--since", since, "Parked, or if resolved closed, within a duration such as 2h, or since a time")
      .set_command_line_only();
  command.add_option("--until", until, "Parked, or if resolved closed, longer ago than a duration, or before a time")
      .set_command_line_only();
}

http::Fields Filters::to_query() const {
  http::Fields query;
  const auto add_parameter = [&](const char* name, const std::optional<std::string>& value) {
    if (value) query.push_back({name, *value});
  };
  if (service) {
    const std::size_t slash = service->find('/');
    add_parameter("service", service->substr(0, slash));
    if (slash != std::string::npos) add_parameter("subscription", service->substr(slash + 1));
  }
  add_parameter("subscription", subscription);
  add_parameter("topic", topic);
  add_parameter("key", key);
  add_parameter("key_base64", key_base64);
  add_parameter("search", search);
  add_parameter("cause", cause);
  add_parameter("since", resolve_time(since));
  add_parameter("until", resolve_time(until));
  for (const std::string& status : statuses) add_parameter("status", status);
  return query;
}

std::uint64_t for_each_entry(OpsClient& client, const Filters& filters, std::optional<std::uint64_t> limit,
                             const std::function<void(responses::EntrySummary)>& visit) {
  return for_each_item<responses::EntryPage>(client, {"entries"}, filters.to_query(), limit.value_or(UINT64_MAX),
                                             visit);
}

}  // namespace layby::cli
