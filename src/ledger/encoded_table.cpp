#include "ledger/encoded_table.hpp"

#include <cstring>

namespace layby::ledger {
namespace {

constexpr std::uint64_t page_size = 16;
constexpr std::size_t header_bytes = 1 + sizeof(std::uint32_t);

std::uint64_t get_page_index(SequenceNumber number) { return static_cast<std::uint64_t>(number) / page_size; }
char get_slot(SequenceNumber number) { return static_cast<char>(static_cast<std::uint64_t>(number) % page_size); }

std::string_view read_value(std::string_view page, std::size_t position) {
  std::uint32_t length = 0;
  std::memcpy(&length, &page[position + 1], sizeof length);
  return page.substr(position + header_bytes, length);
}

/// The byte position in `page` of the first value whose slot is at least `slot`.
std::size_t find_slot(std::string_view page, char slot) {
  std::size_t position = 0;
  while (position < page.size() && page[position] < slot) position += header_bytes + read_value(page, position).size();
  return position;
}

}  // namespace

void EncodedTable::set(SequenceNumber number, std::optional<std::string_view> value) {
  const auto page = pages_.try_emplace(get_page_index(number)).first;
  std::string& bytes = page->second;
  const char slot = get_slot(number);
  const std::size_t position = find_slot(bytes, slot);
  const bool existed = position < bytes.size() && bytes[position] == slot;
  const std::size_t old_bytes = existed ? header_bytes + read_value(bytes, position).size() : 0;
  const std::size_t new_bytes = value ? header_bytes + value->size() : 0;
  size_ = size_ + (value ? 1 : 0) - (existed ? 1 : 0);

  // std::string would double its capacity and never shrink, so the page is reallocated explicitly.
  if (const std::size_t required_bytes = bytes.size() - old_bytes + new_bytes;
      required_bytes > bytes.capacity() || required_bytes < bytes.capacity() / 2) {
    std::string resized;
    resized.reserve(required_bytes + required_bytes / 16);
    resized.append(bytes, 0, position).append(new_bytes, '\0').append(bytes, position + old_bytes);
    bytes.swap(resized);
  } else {
    bytes.replace(position, old_bytes, new_bytes, '\0');
  }

  if (value) {
    const auto length = static_cast<std::uint32_t>(value->size());
    bytes[position] = slot;
    std::memcpy(&bytes[position + 1], &length, sizeof length);
    value->copy(&bytes[position + header_bytes], length);
  } else if (bytes.empty()) {
    pages_.erase(page);
  }
}

EncodedTable::Iterator EncodedTable::lower_bound(SequenceNumber number) const {
  for (auto page = pages_.lower_bound(get_page_index(number)); page != pages_.end(); ++page) {
    const auto& [index, bytes] = *page;
    const std::size_t position = index == get_page_index(number) ? find_slot(bytes, get_slot(number)) : 0;
    if (position == bytes.size()) continue;
    return {*this, Item{SequenceNumber{index * page_size + static_cast<unsigned char>(bytes[position])},
                        read_value(bytes, position)}};
  }
  return {};
}

std::optional<std::string_view> EncodedTable::find(SequenceNumber number) const {
  const Iterator item = lower_bound(number);
  if (item == end() || item->first != number) return std::nullopt;
  return item->second;
}

}  // namespace layby::ledger
