#include "cli/ops/archive.hpp"

#include <format>
#include <print>

#include "cli/io/output.hpp"
#include "cli/ops/display.hpp"
#include "cli/ops/record_export.hpp"
#include "core/key_text.hpp"
#include "core/text.hpp"
#include "ledger/formats.hpp"

namespace layby::cli {
namespace {

using responses::ArchivedRecord;

Row make_archive_row(const ArchivedRecord& record) {
  // Unlike an entry, a record has its whole key.
  const auto& key = record.key.content;
  return {record.archived_at,
          record.subscription.text(),
          key ? core::format_key(ledger::make_entry_key(*key)) : "(null)",
          std::format("{} [{}] {}", record.topic, record.partition, record.offset),
          std::to_string(record.value_bytes),
          record.cause,
          record.operator_name,
          core::truncate_utf8(record.note, 60),
          core::truncate_utf8(record.reason, 80)};
}

}  // namespace

void ArchiveFilters::add_to(Command& command) {
  common.add_names_to(command);
  command.add_option("--topic", common.topic, "Only this source topic").set_command_line_only();
  common.add_keys_to(command);
  command.add_option("--entry", entry_id, "Only records that this entry held")
      .set_value_name("ID")
      .set_command_line_only();
  command.add_option("--cause", common.cause, "skipped or replaced").set_command_line_only();
  command.add_option("--by", operator_name, "Only by exactly this operator").set_command_line_only();
  command.add_option("--since", common.since, "Archived within a duration such as 2h, or since a time")
      .set_command_line_only();
  command.add_option("--until", common.until, "Archived longer ago than a duration, or before a time")
      .set_command_line_only();
}

http::Fields ArchiveFilters::to_query() const {
  http::Fields query = common.to_query();
  if (entry_id) query.push_back({"entry", *entry_id});
  if (operator_name) query.push_back({"by", *operator_name});
  return query;
}

std::uint64_t for_each_archived_record(OpsClient& client, const ArchiveFilters& filters, std::uint64_t limit,
                                       const std::function<void(ArchivedRecord)>& visit) {
  return for_each_item<responses::ArchivePage>(client, {"archive"}, filters.to_query(), limit, visit);
}

void list_archive(const OpsOptions& options, const ArchiveFilters& filters, std::optional<std::uint64_t> limit) {
  OpsClient client{options};
  if (options.json) {
    for_each_archived_record(client, filters, limit.value_or(UINT64_MAX), print_response<ArchivedRecord>);
    return;
  }
  std::vector<Row> rows{{"WHEN", "SUBSCRIPTION", "KEY", "FROM", "BYTES", "CAUSE", "BY", "NOTE", "REASON"}};
  const std::uint64_t total_count =
      for_each_archived_record(client, filters, limit.value_or(100),
                               [&](const ArchivedRecord& record) { rows.push_back(make_archive_row(record)); });
  if (total_count == 0) return std::println(stderr, "No archived record matches.");
  write_output(format_table(rows));
  if (const std::size_t shown_count = rows.size() - 1; shown_count < total_count) {
    std::println(stderr, "{} of {} are shown: add filters, or --limit.", shown_count, total_count);
  }
}

void export_archive(const OpsOptions& options, const ArchiveFilters& filters) {
  OpsClient client{options};
  const std::uint64_t total_count = for_each_item<responses::ArchivePage>(
      client, {"archive", "records"}, filters.to_query(), UINT64_MAX,
      [](const ArchivedRecord& record) { print_json_line(to_export_json(record)); });
  if (total_count == 0) std::println(stderr, "No archived record matches.");
}

}  // namespace layby::cli
