#include "ledger/chunks.hpp"

#include <algorithm>
#include <charconv>
#include <format>

#include "core/text.hpp"

namespace layby::ledger {
namespace {

void append_chunk_records(std::vector<Record>& records, const broker::TopicPartition& destination,
                          std::string_view name, std::size_t size, std::optional<std::string_view> value) {
  const std::size_t count = std::max<std::size_t>(1, (size + chunk_bytes - 1) / chunk_bytes);
  for (std::size_t index = 0; index < count; ++index) {
    records.push_back({.topic = destination.topic,
                       .key = std::format("{}/{}-of-{}", name, index, count),
                       .partition = destination.partition});
    if (value) records.back().value = value->substr(index * chunk_bytes, chunk_bytes);
  }
}

}  // namespace

void append_chunks(std::vector<Record>& records, const broker::TopicPartition& destination, std::string_view name,
                   std::string_view value) {
  append_chunk_records(records, destination, name, value.size(), value);
}

void append_tombstones(std::vector<Record>& records, const broker::TopicPartition& destination, std::string_view name,
                       std::size_t size) {
  append_chunk_records(records, destination, name, size, std::nullopt);
}

ChunkKey parse_chunk_key(std::string_view key) {
  constexpr std::string_view separator = "-of-";
  const std::size_t slash_index = key.rfind('/');
  const std::size_t separator_index = key.find(separator, slash_index);
  ChunkKey parsed{.name = key.substr(0, slash_index)};
  if (separator_index != std::string_view::npos) {
    std::from_chars(key.data() + slash_index + 1, key.data() + separator_index, parsed.index);
    std::from_chars(key.data() + separator_index + separator.size(), key.data() + key.size(), parsed.count);
  }
  if (parsed.index >= parsed.count) {
    throw FormatError(std::format("invalid chunk key '{}' of a held or archived record: layby did not write it",
                                  core::escape_control_chars(core::truncate_utf8(key, 80))));
  }
  return parsed;
}

std::optional<std::string> ChunkAssembler::add_chunk(const ChunkKey& key, std::string_view chunk) {
  if (key.count == 1) return std::string{chunk};
  const auto partial = partial_values_.try_emplace(std::string{key.name}).first;
  if (key.index == 0) partial->second.clear();
  const bool is_contiguous = partial->second.size() == key.index * chunk_bytes;
  if (is_contiguous) partial->second.append(chunk);
  if (is_contiguous && key.index + 1 < key.count) return std::nullopt;
  auto finished = partial_values_.extract(partial);
  if (!is_contiguous) return std::nullopt;
  return std::move(finished.mapped());
}

}  // namespace layby::ledger
