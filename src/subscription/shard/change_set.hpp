#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ledger/state.hpp"
#include "subscription/shard/backlog.hpp"
#include "subscription/shard/commit.hpp"
#include "subscription/shard/key_table.hpp"
#include "subscription/shard/outbox.hpp"
#include "subscription/shard/shard_setup.hpp"

namespace layby::subscription {

/// Collects a shard's uncommitted changes: dirty queues, resolved entries, emitted records and outbox messages. The
/// CommitBuilder consumes them. Guarded by the shard's lock.
class ChangeSet {
 public:
  ChangeSet(const ShardSetup& setup, const ledger::State& committed, KeyTable& keys, Backlog& backlog, Outbox& outbox);

  [[nodiscard]] CommitUrgency get_urgency() const { return urgency_; }
  void request_commit(CommitUrgency urgency) { urgency_ = std::max(urgency_, urgency); }
  /// Whether more changes fit in the next commit.
  [[nodiscard]] bool has_capacity() const {
    return unsplittable_bytes_ < max_commit_bytes_ && dirty_queues_.size() < max_entry_count_ &&
           outbox_.count_uncommitted() < max_entry_count_ && backlog_.count_tombstones() < 4 * max_entry_count_;
  }
  [[nodiscard]] std::size_t get_max_commit_bytes() const { return max_commit_bytes_; }
  /// `Limits::commit_bytes` is the upper bound.
  void set_max_commit_bytes(std::size_t bytes) {
    max_commit_bytes_ = std::min(bytes, setup_.limits.target_commit_bytes);
  }

  /// The entry of `queue` has changed, or the next commit has work to do on it.
  void mark_dirty(KeyQueue& queue, CommitUrgency urgency);
  void mark_summary_changed() { summary_changed_ = true; }
  /// Counts bytes that must all go into the next commit.
  void add_unsplittable_bytes(std::size_t bytes) { unsplittable_bytes_ += bytes; }
  void add_emitted_record(Record&& record);
  void record_parking(const KeyQueue& queue, const Reason& reason);
  void record_timeout() { ++timeout_count_; }
  /// Adds the result of the action `action_id` to the outbox.
  void add_answer(std::string action_id, std::optional<AggregateRef> ref, Answer::Result result, std::string detail,
                  std::optional<Cause> cause = {});
  /// Adds the result of an `erase` that removed `erased_ids` from the outbox.
  void add_erasure_answer(std::string action_id, std::vector<std::string> erased_ids);
  /// Removes the entry of `queue`, which is empty, and adds its Resolution to the outbox.
  void resolve_entry(KeyQueue& queue);

  [[nodiscard]] Parking get_parking(ledger::SequenceNumber number) const;
  /// Requires that `queue` has an entry.
  [[nodiscard]] AggregateRef get_ref(const KeyQueue& queue) const;
  [[nodiscard]] bool has_dirty_queues() const { return !dirty_queues_.empty(); }
  /// Whether any entry differs from the committed state.
  [[nodiscard]] bool has_entry_changes() const {
    return has_dirty_queues() || !committing_queues_.empty() || !resolved_.empty();
  }
  /// The stamp of the latest commit that has begun.
  [[nodiscard]] const Stamp& get_stamp() const { return stamp_; }

  // The CommitBuilder calls these in order, once for each commit.

  /// Advances the stamp, and returns a commit with the emitted records and the counters.
  Commit open_commit();
  /// The result is valid until `take_committed_queues`.
  std::span<KeyQueue* const> take_dirty_queues();
  std::vector<ledger::SequenceNumber> take_resolved_entries() { return std::exchange(resolved_, {}); }
  bool take_summary_changed() { return std::exchange(summary_changed_, false); }
  /// Resets the urgency and the byte count.
  void close_commit();
  std::vector<KeyQueue*> take_committed_queues() { return std::exchange(committing_queues_, {}); }

 private:
  const ShardSetup& setup_;
  const ledger::State& committed_;
  KeyTable& keys_;
  Backlog& backlog_;
  Outbox& outbox_;

  std::size_t max_commit_bytes_;
  std::size_t max_entry_count_;
  Stamp stamp_;
  /// A term starts with a commit, which fences the previous owner's state.
  CommitUrgency urgency_ = CommitUrgency::immediate;
  bool summary_changed_ = false;
  ParkingSummary parkings_;
  std::size_t timeout_count_ = 0;
  std::vector<KeyQueue*> dirty_queues_;
  std::vector<KeyQueue*> committing_queues_;
  std::vector<ledger::SequenceNumber> resolved_;
  std::vector<Record> emitted_records_;
  std::size_t unsplittable_bytes_ = 0;
};

}  // namespace layby::subscription
