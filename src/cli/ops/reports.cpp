#include "cli/ops/reports.hpp"

#include <algorithm>
#include <format>
#include <print>
#include <utility>

#include "cli/io/output.hpp"
#include "cli/io/record_timestamp.hpp"
#include "cli/ops/display.hpp"
#include "cli/ops/history.hpp"
#include "cli/ops/record_export.hpp"
#include "core/text.hpp"
#include "core/time.hpp"
#include "ops/api/responses/entries.hpp"
#include "ops/api/responses/overview.hpp"
#include "ops/model/model.hpp"

namespace layby::cli {
namespace {

void print_entry_fields(const responses::EntrySummary& entry) {
  std::vector<Row> rows{{"Id", entry.versioned_id},
                        {"Subscription", entry.subscription.text()},
                        {"Topic", entry.topic},
                        {"Key", entry.key_text.value_or(format_entry_key(entry.key))},
                        {"Status", entry.status.get_name()}};
  const auto add_unless_empty = [&](const char* label, const std::optional<std::string>& text) {
    if (text && !text->empty()) rows.push_back({label, *text});
  };
  add_unless_empty("Outcome", entry.outcome);
  add_unless_empty("Reason", entry.reason);
  if (entry.first_reason != entry.reason) add_unless_empty("First reason", entry.first_reason);
  add_unless_empty("Cause", entry.cause_id);
  if (entry.offset != -1) {
    rows.push_back({"Failed record", std::format("partition {}, offset {}", entry.partition, entry.offset)});
  }
  add_unless_empty("First failed", entry.failed_at);
  add_unless_empty("Last failed", entry.last_failed_at);
  if (entry.next_retry_at) add_unless_empty("Next retry", *entry.next_retry_at);
  add_unless_empty("Resolved", entry.resolved_at);
  rows.push_back({"Retries", std::to_string(entry.retry_count)});
  if (const auto schedule = entry.retry_spec.value_or(std::nullopt)) {
    rows.push_back({"Retry spec", std::format("at most {} retries, backoff {} to {}", schedule->max_retries,
                                              core::format_duration(Duration{schedule->backoff_ms}),
                                              core::format_duration(Duration{schedule->max_backoff_ms}))});
  }
  if (!entry.is_resolved()) rows.push_back({"Held", std::to_string(entry.held_count)});
  write_output(format_table(rows));
}

void print_events(const std::vector<responses::EntryEvent>& events) {
  // The entry's fields already show the first and the last event.
  if (events.size() < 3) return;
  std::vector<Row> rows{{"WHEN", "EVENT", "RETRIES", "DETAIL"}};
  for (const responses::EntryEvent& event : events) {
    rows.push_back(
        {event.at, event.kind.get_name(), std::to_string(event.retry_count), core::truncate_utf8(event.detail, 200)});
  }
  write_output("\n" + format_table(rows));
}

void print_held_record(const responses::HeldRecord& record) {
  const auto format_field = [](const responses::Bytes& bytes) {
    return core::escape_control_chars(format_bytes(bytes.content, max_shown_value_bytes));
  };
  print_line(std::format("\nHeld record {}: partition {}, offset {}, timestamp {}", record.index, record.partition,
                         record.offset, format_record_timestamp(record.timestamp_ms)));
  for (const responses::RecordHeader& header : record.headers.value()) {
    print_line(std::format("  header {}: {}", format_field(header.name), format_field(header.value)));
  }
  print_line("  " + format_field(record.value.value()));
}

}  // namespace

void list_entries(const OpsOptions& options, const Filters& filters, std::optional<std::uint64_t> limit) {
  OpsClient client{options};
  if (options.json) {
    for_each_entry(client, filters, limit, print_response<responses::EntrySummary>);
    return;
  }
  std::vector<responses::EntrySummary> entries;
  const std::uint64_t total_count =
      for_each_entry(client, filters, limit.value_or(100),
                     [&](responses::EntrySummary entry) { entries.push_back(std::move(entry)); });
  if (entries.empty()) {
    const bool has_subscriptions = !client.get<responses::Overview>({"status"}).subscriptions.empty();
    std::println(stderr, "{}",
                 !has_subscriptions           ? no_subscriptions_message
                 : filters.to_query().empty() ? "Nothing is parked."
                                              : "No entry matches.");
    return;
  }
  write_output(format_entry_table(entries));
  if (total_count > entries.size()) {
    std::println(stderr, "These are {} of {}. Use filters, --limit, --json or `layby parked causes`.", entries.size(),
                 total_count);
  }
}

void list_causes(const OpsOptions& options, const Filters& filters) {
  http::Fields query = filters.to_query();
  query.push_back({"limit", std::to_string(max_page_size)});
  const auto cause_list = OpsClient{options}.get<responses::CauseList>({"causes"}, std::move(query));
  std::vector<Row> rows{{"CAUSE", "SUBSCRIPTION", "ENTRIES", "HELD", "PATTERN"}};
  for (const responses::CauseSummary& cause : cause_list.causes) {
    if (options.json) print_response(cause);
    rows.push_back({cause.cause_id, cause.subscription.text(), std::to_string(cause.entry_count),
                    std::to_string(cause.held_count), cause.pattern});
  }
  if (!options.json) write_output(format_table(rows));
}

void show_entry(const OpsOptions& options, const std::string& id, std::uint64_t max_records) {
  OpsClient client{options};
  const auto entry = client.get<responses::EntryDetail>({"entries", ops::EntryVersion::parse(id).entry});
  std::vector<responses::HeldRecord> records;
  std::optional<std::string> records_error;
  try {
    if (!entry.is_resolved()) {
      for_each_held_record(client, entry, max_records,
                           [&](responses::HeldRecord record) { records.push_back(std::move(record)); });
    }
  } catch (const Error& error) {
    records_error = error.what();
  }

  if (options.json) {
    boost::json::object object = responses::to_json(entry);
    boost::json::array& record_array = object["records"].emplace_array();
    for (const responses::HeldRecord& record : records) record_array.emplace_back(responses::to_json(record));
    print_json_line(std::move(object));
  } else {
    print_entry_fields(entry);
    print_events(entry.events);
    if (!entry.history.empty()) write_output("\n" + format_entry_history(entry.history));
    std::ranges::for_each(records, print_held_record);
  }
  if (records_error) {
    std::println(stderr, "\nIts held records are not shown: {}", *records_error);
  } else if (!options.json && records.size() < entry.held_count) {
    std::println(stderr, "\n`layby parked export {}` prints all {} whole.", entry.versioned_id, entry.held_count);
  }
}

}  // namespace layby::cli
