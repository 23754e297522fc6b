#include "broker/embedded/chunk.hpp"

#include <algorithm>
#include <span>

#include "broker/wire.hpp"

namespace layby::broker::embedded {
namespace {

/// Assigns each record its range of `headers`. Requires that `headers` is not reallocated afterwards.
void assign_headers(std::span<RecordView> records, std::span<const std::size_t> counts,
                    std::span<const HeaderView> headers) {
  for (std::size_t i = 0; !headers.empty(); ++i) {
    records[i].headers = headers.first(counts[i]);
    headers = headers.subspan(counts[i]);
  }
}

}  // namespace

void Chunk::add(const RecordView& record) {
  wire::Writer out{bytes};
  out.write_integer<std::int64_t>(record.offset);
  out.write_integer<std::int64_t>(record.timestamp.time_since_epoch().count());
  out.write_compact(record.key);
  out.write_compact(record.value);
  out.write_varint(record.headers.size());
  for (const HeaderView& header : record.headers) {
    out.write_compact(header.name);
    out.write_compact(header.value);
  }
  ++count;
  end = record.offset + 1;
  max_timestamp = std::max(max_timestamp, record.timestamp);
}

void Chunk::add(const Record& record, Offset offset, Time timestamp) {
  std::vector<HeaderView> headers;
  headers.reserve(record.headers.size());
  for (const Header& header : record.headers) headers.push_back({.name = header.name, .value = header.value});
  add({.offset = offset, .timestamp = timestamp, .key = record.key, .value = record.value, .headers = headers});
}

std::vector<RecordView> ChunkView::decode(std::string_view bytes, Offset from) {
  std::vector<RecordView> records;
  std::vector<std::size_t> header_counts;
  constexpr std::size_t min_record_bytes = 19;
  records.reserve(std::min(bytes.size() / min_record_bytes, Chunk::max_record_count));
  header_counts.reserve(records.capacity());
  headers_.clear();
  for (wire::Reader in{bytes, "the data file"}; !in.empty();) {
    RecordView& record = records.emplace_back();
    record.offset = in.read_integer<std::int64_t>();
    record.timestamp = Time{Duration{in.read_integer<std::int64_t>()}};
    record.key = in.read_compact();
    record.value = in.read_compact();
    for (auto remaining_count = header_counts.emplace_back(in.read_varint()); remaining_count > 0; --remaining_count) {
      headers_.push_back({.name = in.read_compact().value_or(""), .value = in.read_compact()});
    }
  }
  assign_headers(records, header_counts, headers_);
  records.erase(records.begin(), std::ranges::lower_bound(records, from, {}, &RecordView::offset));
  return records;
}

}  // namespace layby::broker::embedded
