#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <queue>
#include <utility>
#include <vector>

#include "subscription/shard/backlog.hpp"
#include "subscription/shard/cached_clock.hpp"
#include "subscription/shard/call_allowance.hpp"
#include "subscription/shard/change_set.hpp"
#include "subscription/shard/key_table.hpp"
#include "subscription/shard/lifecycle.hpp"

namespace layby::subscription {

/// Decides when each key is next considered for a call. It owns the ready queue, the timers of delayed KeyQueues, and
/// the retry timers of parked keys, which have no KeyQueue while they wait. Guarded by the shard's lock.
class KeyScheduler {
 public:
  KeyScheduler(const Limits& limits, const CachedClock& clock, const Lifecycle& lifecycle, KeyTable& keys,
               Backlog& backlog, ChangeSet& changes);

  /// Whether the entry of `queue`, if any, lets its head record be delivered now, once the records are in order.
  [[nodiscard]] bool is_due(const KeyQueue& queue) const {
    return !queue.empty() && !queue.is_suspended() && (!queue.has_entry() || is_entry_due(queue.get_entry()));
  }
  [[nodiscard]] bool is_deliverable(const KeyQueue& queue) const { return is_due(queue) && !queue.needs_sort(); }
  /// Whether the next commit can execute the queue's pending skip, replacement or erasure. Loads the head record.
  bool can_remove_head(KeyQueue& queue);

  /// Moves `queue` to the ready queue if its head record is deliverable, otherwise deactivates it. Resolves its entry
  /// if it is empty. Requires that it is neither ready, delayed nor in a call.
  void reschedule(KeyQueue& queue);
  /// Releases `queue` unless it has uncommitted changes. The precondition is that of `reschedule`.
  void deactivate(KeyQueue& queue);

  // The ready queue

  [[nodiscard]] const std::deque<KeyQueue*>& get_ready_queues() const { return ready_; }
  /// Requires that `queue` is marked as queued.
  void push_ready(KeyQueue& queue) { ready_.push_back(&queue); }
  KeyQueue& pop_ready() {
    KeyQueue& queue = *ready_.front();
    ready_.pop_front();
    return queue;
  }
  KeyQueue& take_ready(const std::deque<KeyQueue*>::const_iterator& position);
  /// Makes `queue` the one that must be started before any other.
  void pin(KeyQueue& queue) { pinned_ = &queue; }
  /// Null if no queue is pinned.
  KeyQueue* take_pinned() { return std::exchange(pinned_, nullptr); }
  [[nodiscard]] bool has_pinned() const { return pinned_ != nullptr; }
  /// Discards the records of every queue that has no entry. Requires that no call is open.
  void discard_unparked_queues();

  // Delayed queues

  void delay(KeyQueue& queue, Duration duration);
  /// Moves `queue`, which was removed from the delayed queues, to the ready queue.
  void end_delay(KeyQueue& queue);
  /// Moves the pinned queue and all delayed queues to the ready queue.
  void end_all_delays();
  /// Removes and returns a queue whose delay has passed, or null.
  KeyQueue* take_expired_delay();
  /// Removes and returns the delayed queues that have a DeferredWait.
  std::vector<KeyQueue*> take_deferred_waits();
  [[nodiscard]] bool has_ready_or_delayed_queues() const { return !ready_.empty() || !delayed_.empty(); }

  // Retry timers. A timer may be stale: the entry decides whether its key is due.

  /// Sets the timers that `entry` requires.
  void schedule_entry(const ledger::Entry& entry, ledger::SequenceNumber number);
  void schedule_at(ledger::SequenceNumber number, Time time) { retry_timers_.emplace(time, number); }
  /// An immediate timer precedes all others, and uses the call budget of operators' retries.
  void schedule_immediately(ledger::SequenceNumber number) { schedule_at(number, immediately); }
  [[nodiscard]] bool has_immediate_timer() const {
    return !retry_timers_.empty() && retry_timers_.top().first == immediately;
  }
  /// Whether the first timer has expired, and `allowance` and the limit on queues let its key be activated.
  [[nodiscard]] bool can_activate_entry(const CallAllowance& allowance) const {
    if (!has_expired_timer() || keys_.count_restored_entries() > max_restored_entries_) return false;
    return has_immediate_timer() ? allowance.operator_retry : allowance.scheduled_retry;
  }
  /// Removes the first timer and reschedules its key.
  void activate_entry();

  /// Whether no queue is ready, pinned or delayed, and no timer has expired.
  [[nodiscard]] bool is_idle() const { return !has_ready_or_delayed_queues() && !has_pinned() && !has_expired_timer(); }
  /// The next future time at which a delay or a retry timer expires, or Time::max().
  [[nodiscard]] Time get_next_tick() const;

 private:
  template <class Value>
  using TimerHeap = std::priority_queue<std::pair<Time, Value>, std::vector<std::pair<Time, Value>>, std::greater<>>;

  static constexpr Time immediately{};

  [[nodiscard]] bool is_entry_due(const ledger::Entry& entry) const;
  [[nodiscard]] bool has_expired_timer() const {
    return !retry_timers_.empty() && retry_timers_.top().first <= clock_.now();
  }

  const CachedClock& clock_;
  const Lifecycle& lifecycle_;
  KeyTable& keys_;
  Backlog& backlog_;
  ChangeSet& changes_;

  /// Half of the limit on queues, so that parked keys leave room for new ones.
  std::size_t max_restored_entries_;
  std::deque<KeyQueue*> ready_;
  KeyQueue* pinned_ = nullptr;
  TimerHeap<KeyQueue*> delayed_;
  TimerHeap<ledger::SequenceNumber> retry_timers_;
};

}  // namespace layby::subscription
