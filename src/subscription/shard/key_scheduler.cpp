#include "subscription/shard/key_scheduler.hpp"

#include <algorithm>

namespace layby::subscription {

KeyScheduler::KeyScheduler(const Limits& limits, const CachedClock& clock, const Lifecycle& lifecycle, KeyTable& keys,
                           Backlog& backlog, ChangeSet& changes)
    : clock_(clock),
      lifecycle_(lifecycle),
      keys_(keys),
      backlog_(backlog),
      changes_(changes),
      max_restored_entries_(limits.max_queue_count / 2) {
  // The other entries are scheduled when their head records are loaded.
  for (const ledger::SequenceNumber number : keys_.take_empty_entries()) {
    schedule_immediately(number);
    schedule_entry(*keys_.find_committed_entry(number), number);
  }
}

bool KeyScheduler::is_entry_due(const ledger::Entry& entry) const {
  if (entry.pending_removal) return false;
  if (entry.pending_retry || entry.status == Status::draining) return true;
  if (lifecycle_.is(Lifecycle::retiring) || !entry.next_retry_at) return false;
  return *entry.next_retry_at <= clock_.now() || entry.last_failed_at > clock_.now();
}

bool KeyScheduler::can_remove_head(KeyQueue& queue) {
  return queue.has_entry() && queue.get_entry().pending_removal && !queue.has_open_call() && backlog_.load_head(queue);
}

void KeyScheduler::reschedule(KeyQueue& queue) {
  queue.mark_inactive();
  if (queue.has_entry() && queue.empty()) changes_.resolve_entry(queue);
  if (is_deliverable(queue)) {
    queue.mark_queued();
    return push_ready(queue);
  }
  // A queue that is due and not deliverable waits for a commit to sort its records.
  if (can_remove_head(queue) || is_due(queue)) changes_.mark_dirty(queue, CommitUrgency::immediate);
  deactivate(queue);
}

void KeyScheduler::deactivate(KeyQueue& queue) {
  queue.mark_inactive();
  backlog_.release_head(queue);
  if (!queue.has_uncommitted_changes()) keys_.release(queue);
}

KeyQueue& KeyScheduler::take_ready(const std::deque<KeyQueue*>::const_iterator& position) {
  KeyQueue& queue = **position;
  ready_.erase(position);
  return queue;
}

void KeyScheduler::discard_unparked_queues() {
  end_all_delays();
  std::erase_if(ready_, [&](KeyQueue* queue) {
    if (queue->has_entry()) return false;
    while (!queue->empty() && backlog_.load_head(*queue)) backlog_.finish_head(*queue);
    deactivate(*queue);
    return true;
  });
}

void KeyScheduler::delay(KeyQueue& queue, Duration duration) {
  backlog_.release_head(queue);
  queue.mark_queued();
  delayed_.emplace(clock_.now() + duration, &queue);
}

void KeyScheduler::end_delay(KeyQueue& queue) {
  queue.clear_deferred_wait();
  push_ready(queue);
}

void KeyScheduler::end_all_delays() {
  if (has_pinned()) ready_.push_front(take_pinned());
  for (; !delayed_.empty(); delayed_.pop()) end_delay(*delayed_.top().second);
}

KeyQueue* KeyScheduler::take_expired_delay() {
  if (delayed_.empty() || delayed_.top().first > clock_.now()) return nullptr;
  KeyQueue* queue = delayed_.top().second;
  delayed_.pop();
  return queue;
}

std::vector<KeyQueue*> KeyScheduler::take_deferred_waits() {
  std::vector<KeyQueue*> queues;
  for (auto timers = std::exchange(delayed_, {}); !timers.empty(); timers.pop()) {
    KeyQueue* queue = timers.top().second;
    queue->find_deferred_wait() != nullptr ? queues.push_back(queue) : delayed_.push(timers.top());
  }
  return queues;
}

void KeyScheduler::schedule_entry(const ledger::Entry& entry, ledger::SequenceNumber number) {
  if (entry.pending_retry || entry.status == Status::draining) schedule_immediately(number);
  if (!entry.next_retry_at) return;
  // The previous owner's clock may have been ahead of this one, and that must not postpone the retry.
  const Duration clock_skew = std::max(entry.last_failed_at - clock_.now(), Duration::zero());
  schedule_at(number, *entry.next_retry_at - clock_skew);
  if (clock_skew > Duration::zero()) schedule_at(number, *entry.next_retry_at);
}

void KeyScheduler::activate_entry() {
  KeyQueue* queue = keys_.find_or_restore(retry_timers_.top().second);
  retry_timers_.pop();
  if (queue != nullptr && queue->is_inactive()) reschedule(*queue);
}

Time KeyScheduler::get_next_tick() const {
  const Time now = clock_.now();
  const Time next_delay = delayed_.empty() ? Time::max() : std::max(delayed_.top().first, now + Duration{1});
  return retry_timers_.empty() || has_expired_timer() ? next_delay : std::min(next_delay, retry_timers_.top().first);
}

}  // namespace layby::subscription
