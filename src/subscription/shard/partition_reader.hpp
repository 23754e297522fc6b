#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include "broker/backend.hpp"
#include "layby/delivery.hpp"
#include "ledger/formats.hpp"

namespace layby::subscription {

/// One source partition of a shard: which of its records are still to be taken, and where to read them.
///
/// Every record below `next_` has been taken, except those of the replay keys. A key needs a replay after a takeover,
/// from its mark, or because it was deferred for having too many buffered records. A replay rereads the partition and
/// skips the other keys, so a slow key's backlog stays in the source. Guarded by its shard's lock.
class PartitionReader {
 public:
  /// `topic` is the key queues' index of the origin's topic. `marked_count` is the number of records that the marks of
  /// `position` cover.
  PartitionReader(Origin origin, std::uint32_t topic, const ledger::Position& position, std::uint64_t marked_count = 0);

  [[nodiscard]] const Origin& get_origin() const { return origin_; }
  [[nodiscard]] std::uint32_t get_topic_index() const { return topic_index_; }

  /// The next batch must start here. When the seek count changes, an open cursor must be reopened.
  [[nodiscard]] Offset get_cursor_offset() const { return cursor_; }
  [[nodiscard]] std::uint64_t get_seek_count() const { return seek_count_; }
  [[nodiscard]] bool needs_batch() const { return !batch_ && !stopped_ && cursor_ < get_end_offset(); }
  /// Returns the finished batch, so that the caller can free it where that costs least.
  std::shared_ptr<const Origin> take_finished_batch() { return std::move(finished_); }
  void set_batch(std::shared_ptr<const broker::Batch> batch);

  [[nodiscard]] bool has_batch() const { return batch_ != nullptr; }
  /// Moves past one record, and returns it if it is to be taken. It lives as long as `owner()` does.
  const RecordView* advance() {
    if (record_index_ == record_count_) return finish_batch();
    const RecordView& record = records_[record_index_++];
    // The keys are not in the CPU cache yet.
    if (record_index_ + 3 < record_count_) __builtin_prefetch(records_[record_index_ + 3].key.value_or("").data());
    cursor_ = record.offset + 1;
    if (record.offset < next_ || !replay_keys_.empty()) return accept_record(record) ? &record : nullptr;
    next_ = cursor_;
    return &record;
  }
  [[nodiscard]] const std::shared_ptr<const Origin>& get_batch_owner() const { return batch_; }
  /// The record that `advance` would move past, or null.
  [[nodiscard]] const RecordView* peek_record() const {
    return batch_ && record_index_ < record_count_ ? &records_[record_index_] : nullptr;
  }
  /// Whether this record of the partition has yet to be taken.
  [[nodiscard]] bool is_pending(const RecordView& record) const;
  /// The offset from which the records of `key` have yet to be taken.
  [[nodiscard]] Offset get_first_pending_offset(std::string_view key) const;

  /// Leaves the record just returned, and the later ones of its key, in the source.
  void defer_key(const RecordView& record);
  /// Requests a replay of a deferred key.
  void request_replay(std::string_view entry_key);
  void request_all_replays();
  /// If a replay was requested, discards the rest of the batch, which is read again after the replay.
  void start_replay_now();
  /// As `start_replay_now`, but also during a replay. For a source whose next record waits, so that its batch cannot
  /// end.
  void rewind_for_requested_replays();

  /// Takes nothing at or after this offset.
  void set_limit(Offset end) { limit_ = end; }
  [[nodiscard]] Offset get_limit() const { return limit_; }
  /// While closed, it takes only the records of replay keys.
  void set_closed(bool closed);
  /// Whether every record below `offset` has been taken.
  [[nodiscard]] bool has_reached(Offset offset) const {
    return cursor_ >= std::max(offset, next_) && count_replay_keys() == 0;
  }
  /// Whether a replay is in progress.
  [[nodiscard]] bool is_replay_active() const { return replay_active_; }
  [[nodiscard]] std::size_t count_replay_keys() const { return replay_keys_.size() + keyless_replay_offsets_.size(); }
  /// The number of records below the next offset that belong to replay keys.
  [[nodiscard]] std::uint64_t get_replay_record_count() const {
    return count_replay_keys() == 0 ? 0 : replay_record_count_;
  }
  [[nodiscard]] Offset get_next_offset() const { return next_; }
  /// Leaves out the marks of records that were taken and are unfinished; the key queues have those.
  [[nodiscard]] ledger::Position get_position() const;

  [[nodiscard]] bool is_stopped() const { return stopped_; }
  void stop();
  void resume() { stopped_ = false; }
  /// Resumes at `offset`, and drops the marks of records that have been deleted.
  void restart_at(Offset offset);
  /// Resumes at the start of a new topic of the same name.
  void restart_in_topic(std::string topic_id);
  /// Discards its state, and resumes from `position`.
  void reset(const ledger::Position& position, std::uint64_t marked_count);

 private:
  struct ReplayState {
    Offset from = 0;
    /// The cursor has passed none of the key's records since `from`.
    bool active = false;
    bool requested = false;
  };

  [[nodiscard]] bool is_replaying() const { return cursor_ < next_; }
  [[nodiscard]] Offset get_end_offset() const { return closed_ ? std::min(limit_, next_) : limit_; }
  void truncate_batch();
  bool accept_record(const RecordView& record);
  void count_replayed_record() { replay_record_count_ -= std::min<std::uint64_t>(replay_record_count_, 1); }
  const RecordView* finish_batch();
  void end_replay();
  void update_cursor();
  /// Makes keys follow from `target`, or from the first key with a replay request if that is lower. Returns that
  /// offset.
  Offset start_requested_replays(Offset target);
  void seek(Offset offset);

  Origin origin_;
  std::uint32_t topic_index_;
  Offset next_;
  Offset cursor_;
  Offset limit_ = std::numeric_limits<Offset>::max();
  std::uint64_t seek_count_ = 0;
  bool stopped_ = false;
  bool closed_ = false;

  std::shared_ptr<const Origin> batch_;
  std::shared_ptr<const Origin> finished_;
  const RecordView* records_ = nullptr;
  std::size_t record_index_ = 0;
  std::size_t record_count_ = 0;
  Offset batch_end_ = 0;

  /// By fingerprint.
  boost::unordered_flat_map<std::string, ReplayState> replay_keys_;
  boost::unordered_flat_set<Offset> keyless_replay_offsets_;
  std::uint64_t replay_record_count_;
  bool replay_active_ = false;
  bool has_replay_request_ = false;
};

}  // namespace layby::subscription
