#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "broker/backend.hpp"

/// Stores a value of any size in a compacted topic. Its chunks have the keys "NAME/0-of-3", "NAME/1-of-3" and so on.
namespace layby::ledger {

inline constexpr std::size_t chunk_bytes = 512 * 1024;

void append_chunks(std::vector<Record>& records, const broker::TopicPartition& destination, std::string_view name,
                   std::string_view value);

/// Deletes the chunks of a value of this size.
void append_tombstones(std::vector<Record>& records, const broker::TopicPartition& destination, std::string_view name,
                       std::size_t size);

struct ChunkKey {
  std::string_view name;
  std::size_t index = 0;
  std::size_t count = 0;
};

/// Throws FormatError.
ChunkKey parse_chunk_key(std::string_view key);

/// Reassembles values from their chunks, in offset order.
class ChunkAssembler {
 public:
  /// Returns the whole value after its last chunk. A value that compaction has partly removed is never returned.
  std::optional<std::string> add_chunk(const ChunkKey& key, std::string_view chunk);

 private:
  std::map<std::string, std::string, std::less<>> partial_values_;
};

}  // namespace layby::ledger
