#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "layby/record.hpp"

namespace layby::broker::embedded {

/// Consecutive records of one partition, as one row stores them. docs/brokers.md has the layout.
struct Chunk {
  static constexpr std::size_t max_record_count = 1000;

  std::string bytes;
  std::size_t count = 0;
  Offset end = 0;
  Time max_timestamp = Time::min();

  void add(const RecordView& record);
  void add(const Record& record, Offset offset, Time timestamp);
  [[nodiscard]] bool is_full() const { return count >= max_record_count || bytes.size() >= 256 * 1024; }
};

/// Views into the bytes of one or more chunks.
class ChunkView {
 public:
  ChunkView() = default;
  ChunkView(const ChunkView&) = delete;
  ChunkView& operator=(const ChunkView&) = delete;

  /// The records at or after `from`. They are valid while `bytes` and this object exist, until the next call. Throws
  /// RefusedError if the bytes are damaged.
  std::vector<RecordView> decode(std::string_view bytes, Offset from = 0);

 private:
  std::vector<HeaderView> headers_;
};

}  // namespace layby::broker::embedded
