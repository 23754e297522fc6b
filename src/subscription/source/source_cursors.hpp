#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "broker/backend.hpp"
#include "subscription/shard/partition_set.hpp"
#include "subscription/source/confirming_reader.hpp"

namespace layby::subscription {

/// Keeps a cursor for each of a shard's sources, at that source's cursor offset. Workers do the reading themselves, so
/// that a record is unpacked, handled and freed on one core. Guarded by the ShardExecutor's lock.
class SourceCursors {
 public:
  /// `on_ready` is called, from any thread, when `can_fetch` may have become true.
  SourceCursors(ConfirmingReader& reader, const Clock& clock, std::function<void()> on_ready,
                std::function<void()> on_read_error)
      : reader_(reader), clock_(clock), on_ready_(std::move(on_ready)), on_read_error_(std::move(on_read_error)) {}

  /// Whether a source needs a batch and may have one.
  bool can_fetch(PartitionSet& intake) { return find_fetchable_index(intake).has_value(); }
  /// Reads one batch for such a source, if there is one. It releases `lock` meanwhile.
  void fetch_batch(PartitionSet& intake, std::unique_lock<std::mutex>& lock) {
    if (const auto index = find_fetchable_index(intake)) fetch_batch(intake, *index, lock);
  }

  [[nodiscard]] bool is_fetching() const { return fetch_count_ > 0; }
  /// Destroying the result closes the cursors. No fetch may be in progress or follow.
  [[nodiscard]] auto release_cursors() { return std::exchange(cursors_, std::deque<CursorState>{}); }

 private:
  struct CursorState {
    std::atomic<bool> ready = true;
    bool fetching = false;
    std::optional<std::uint64_t> seek_count;
    std::optional<ConfirmingReader::Cursor> cursor;
  };

  std::optional<std::size_t> find_fetchable_index(PartitionSet& intake);
  void fetch_batch(PartitionSet& intake, std::size_t index, std::unique_lock<std::mutex>& lock);
  void pass_readable_prefix(PartitionSet& intake, std::size_t index, std::shared_ptr<const broker::Batch> batch,
                            std::size_t unreadable_index);

  ConfirmingReader& reader_;
  const Clock& clock_;
  std::function<void()> on_ready_;
  std::function<void()> on_read_error_;
  std::deque<CursorState> cursors_;
  int fetch_count_ = 0;
};

}  // namespace layby::subscription
