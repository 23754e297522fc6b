#include "cli/ops/record_export.hpp"

#include <algorithm>
#include <format>
#include <utility>

#include "cli/io/printing.hpp"
#include "cli/ops/filters.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "ops/api/responses/entries.hpp"
#include "ops/model/model.hpp"

namespace layby::cli {

std::uint64_t for_each_held_record(OpsClient& client, const responses::EntrySummary& entry, std::uint64_t limit,
                                   const std::function<void(responses::HeldRecord)>& visit) {
  const std::uint64_t end_index = entry.head.value() + std::min(limit, entry.held_count);
  std::uint64_t record_count = 0;
  for (std::uint64_t index = entry.head.value(); index < end_index;) {
    auto page = client.get<responses::HeldRecordPage>(
        {"entries", entry.entry_id, "held"},
        {{"from", std::to_string(index)}, {"limit", std::to_string(std::min(end_index - index, max_page_size))}});
    for (responses::HeldRecord& record : page.records) {
      if (record.index >= end_index) break;
      visit(std::move(record));
      ++record_count;
    }
    index = page.next_index.value_or(end_index);
  }
  return record_count;
}

boost::json::object to_export_json(const responses::RecordFields& record) {
  Record exported{.topic = record.topic,
                  .key = record.key.content,
                  .value = record.value.value().content,
                  .partition = record.partition};
  exported.offset = record.offset;
  exported.timestamp = Time{Duration{record.timestamp_ms}};
  for (const responses::RecordHeader& header : record.headers.value()) {
    exported.headers.push_back({.name = header.name.content.value_or(""), .value = header.value.content});
  }
  return core::to_json(exported);
}

void export_entry(const OpsOptions& options, const std::string& id) {
  OpsClient client{options};
  const auto entry = client.get<responses::EntryDetail>({"entries", ops::EntryVersion::parse(id).entry});
  if (entry.is_resolved()) {
    throw Error(
        std::format("this entry is resolved ({}), so it holds no records", core::escape_control_chars(*entry.outcome)));
  }
  const std::uint64_t record_count = for_each_held_record(
      client, entry, UINT64_MAX, [](const responses::HeldRecord& record) { print_json_line(to_export_json(record)); });
  if (record_count < entry.held_count) {
    throw Error(std::format("only {} of its {} records are still held: the others were delivered or skipped meanwhile",
                            record_count, entry.held_count));
  }
}

}  // namespace layby::cli
