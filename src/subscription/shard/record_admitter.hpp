#pragma once

#include <cstddef>
#include <functional>

#include "subscription/shard/backlog.hpp"
#include "subscription/shard/breaker.hpp"
#include "subscription/shard/cached_clock.hpp"
#include "subscription/shard/call.hpp"
#include "subscription/shard/change_set.hpp"
#include "subscription/shard/key_scheduler.hpp"
#include "subscription/shard/key_table.hpp"
#include "subscription/shard/lifecycle.hpp"
#include "subscription/shard/partition_set.hpp"

namespace layby::subscription {

/// Moves records from the source partitions into KeyQueues, within the limit on queues. Guarded by the shard's lock.
class RecordAdmitter {
 public:
  /// The most records to admit before the shard's lock may be released.
  static constexpr int records_per_step = 256;

  struct Admission {
    StepResult result;
    /// Set with `StepResult::call`: a queue that is marked as queued, but is not in the ready queue.
    KeyQueue* queue = nullptr;
  };
  /// Receives a queued key that has never been called, and the timestamp of the record that was added to it.
  using UntriedKeyCallback = std::function<void(KeyQueue&, Time)>;

  RecordAdmitter(const Limits& limits, const CachedClock& clock, const Lifecycle& lifecycle, KeyTable& keys,
                 PartitionSet& intake, Backlog& backlog, ChangeSet& changes, KeyScheduler& scheduler, Breaker& breaker)
      : clock_(clock),
        lifecycle_(lifecycle),
        keys_(keys),
        intake_(intake),
        backlog_(backlog),
        changes_(changes),
        scheduler_(scheduler),
        breaker_(breaker),
        max_queue_count_(limits.max_queue_count) {}

  /// Admits up to `max_record_count` records, and stops at the first that can be called. `read_ahead` is as in
  /// CallAllowance.
  Admission admit(int max_record_count, bool read_ahead = true, const UntriedKeyCallback* on_untried_key = nullptr);
  /// Reads again the records that were deferred while the handler rejected every record, if that has ended.
  void replay_paused_keys() {
    if (!has_paused_keys_ || is_deferring_backlogs()) return;
    has_paused_keys_ = false;
    intake_.request_all_replays();
  }

 private:
  [[nodiscard]] bool is_next_key_in_call(const PartitionReader& source) const;
  [[nodiscard]] bool is_deferring_backlogs() const;
  bool defer_if_paused(KeyQueue& queue, PartitionReader& source, const RecordView& record);

  const CachedClock& clock_;
  const Lifecycle& lifecycle_;
  KeyTable& keys_;
  PartitionSet& intake_;
  Backlog& backlog_;
  ChangeSet& changes_;
  KeyScheduler& scheduler_;
  Breaker& breaker_;

  std::size_t max_queue_count_;
  /// The keys with records left in the source, as of the last batch. Their marks count against `max_queue_count_`.
  std::size_t deferred_key_count_ = 0;
  /// Whether `defer_if_paused` has left records in the source.
  bool has_paused_keys_ = false;
};

}  // namespace layby::subscription
