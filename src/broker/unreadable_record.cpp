#include "broker/unreadable_record.hpp"

#include <bit>
#include <cstdint>
#include <string_view>

#include "broker/validation.hpp"
#include "layby/error.hpp"

namespace layby::broker {
namespace {

// Each header has at least its two lengths.
constexpr std::uintptr_t min_unreadable_bytes = 2 * max_header_count;

// Keys and values point into the fetch buffer, where a record's headers directly follow them. So the headers end before
// any later address that belongs to another record.
bool has_small_headers(const RecordView& record, const RecordView& next) {
  const std::string_view last = record.value.value_or(record.key.value_or(std::string_view{}));
  const std::string_view following = next.key.value_or(next.value.value_or(std::string_view{}));
  if (last.empty() || following.empty()) return false;
  const auto end = std::bit_cast<std::uintptr_t>(last.data()) + last.size();
  const auto next_start = std::bit_cast<std::uintptr_t>(following.data());
  return next_start >= end && next_start - end < min_unreadable_bytes;
}

bool has_readable_headers(const RecordView& record) {
  try {
    return record.headers.size() <= max_header_count;
  } catch (const RefusedError&) {
    return false;
  }
}

}  // namespace

std::optional<std::size_t> find_unreadable_record(std::span<const RecordView> records) {
  for (std::size_t index = 0; index < records.size(); ++index) {
    if (index + 1 < records.size() && has_small_headers(records[index], records[index + 1])) continue;
    if (!has_readable_headers(records[index])) return index;
  }
  return std::nullopt;
}

}  // namespace layby::broker
