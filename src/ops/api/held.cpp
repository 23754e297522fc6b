// An entry's held records.

#include <algorithm>
#include <format>

#include "core/number.hpp"
#include "core/text.hpp"
#include "ops/api/responses/codec.hpp"
#include "ops/api/responses/records.hpp"
#include "ops/api/routes.hpp"
#include "ops/query.hpp"
#include "ops/readers/held_reader.hpp"

namespace layby::ops {
namespace {

Entry get_holding_entry(const RequestContext& call) {
  Entry entry = call.get_entry();
  if (!entry.view.ref.parking) throw HttpError(409, "this entry's ledger and held records are kept outside layby");
  if (!entry.is_open()) throw HttpError(409, "this entry is resolved, so it holds no records");
  return entry;
}

std::map<std::uint64_t, Record> read_held(const RequestContext& call, const ParkedView& view, std::uint64_t from,
                                          std::uint64_t to) {
  auto records = call.held_reader.read_records(view, from, to, call.stop);
  if (!records) throw HttpError(503, "ops is still indexing this shard's held records");
  return std::move(*records);
}

/// Truncates the value to `max_bytes`: UTF-8 at a character boundary, and other bytes always as base64.
responses::HeldRecord make_held_record(std::uint64_t index, Record record, std::uint64_t max_bytes) {
  responses::HeldRecord held;
  held.index = index;
  held.value_bytes = record.value ? record.value->size() : 0;
  held.is_truncated = held.value_bytes > max_bytes;
  const bool is_binary = held.is_truncated && !core::is_utf8(*record.value);
  if (held.is_truncated) {
    while (!is_binary && (record.value->at(max_bytes) & 0xc0) == 0x80) --max_bytes;
    record.value->resize(max_bytes);
  }
  held.topic = std::move(record.topic);
  held.partition = record.partition.value_or(-1);
  held.offset = record.offset;
  held.timestamp_ms = record.timestamp.value_or(Time{}).time_since_epoch().count();
  held.key = {std::move(record.key)};
  held.value = responses::Bytes{.content = std::move(record.value), .force_base64 = is_binary};
  auto& headers = held.headers.emplace();
  for (const Header& header : record.headers) headers.push_back({.name = {header.name}, .value = {header.value}});
  return held;
}

}  // namespace

RouteResult routes::list_held_records(const RequestContext& call) {
  const Query query{call.target, {"from", "limit", "bytes"}};
  const std::uint64_t max_bytes = query.get_number("bytes").value_or(UINT64_MAX);
  const ParkedView view = get_holding_entry(call).view;
  const std::uint64_t from = std::clamp(query.get_number("from").value_or(0), view.head, view.tail);
  const std::uint64_t to = from + std::min<std::uint64_t>(query.get_limit(), view.tail - from);
  auto records = read_held(call, view, from, to);

  responses::HeldRecordPage response;
  for (auto& [index, record] : records)
    response.records.push_back(make_held_record(index, std::move(record), max_bytes));
  const std::uint64_t next = records.empty() ? to : records.rbegin()->first + 1;
  if (next < view.tail) response.next_index = next;
  return to_json(std::move(response));
}

RouteResult routes::get_held_value(const RequestContext& call) {
  const Query query{call.target, {}};
  const Entry entry = get_holding_entry(call);
  const auto parsed_index = core::parse_number<std::uint64_t>(call.target.path[4]);
  if (!parsed_index) throw ConfigError("the record index must be a non-negative integer");
  const std::uint64_t index = *parsed_index;
  const bool in_range = index >= entry.view.head && index < entry.view.tail;
  auto records = in_range ? read_held(call, entry.view, index, index + 1) : std::map<std::uint64_t, Record>{};
  if (records.empty()) throw HttpError(404, std::format("the entry holds no record with index={}", index));
  std::optional<std::string>& value = records.begin()->second.value;
  if (!value) throw HttpError(409, "this record is a tombstone: it has no value");
  return http::Response{200,
                        {{"Content-Type", "application/octet-stream"},
                         {"Content-Disposition", std::format(R"(attachment; filename="{}-{}.bin")", entry.id, index)}},
                        std::move(*value)};
}

}  // namespace layby::ops
