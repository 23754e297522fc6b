#include "subscription/shard/call_tracker.hpp"

#include <algorithm>
#include <utility>

#include "core/hard_timeout.hpp"

namespace layby::subscription {

void CallTracker::start_call(KeyQueue& queue, Time started_at, std::optional<Call>& call) {
  const bool is_monitored = crash_detector_.is_active() && crash_detector_.record_call_start();
  breaker_.record_call_start();
  ++open_call_count_;
  call.emplace(&queue, queue.start_call(is_monitored, breaker_.get_history().get_position(), started_at + timeout_));
}

void CallTracker::finish_call(KeyQueue& queue, Verdict&& verdict) {
  if (!queue.is_timed_out()) end_call(queue);
  verdicts_.apply_verdict(queue, std::move(verdict));
}

void CallTracker::check_deadline(KeyQueue& queue, std::vector<CallTicket>& timed_out) {
  clock_.refresh();
  if (!queue.is_calling() || clock_.now() < queue.get_call().deadline) return;
  timed_out.push_back(queue.get_ticket());
  end_call(queue);
  queue.mark_timed_out();
  verdicts_.apply_timeout(queue, timeout_);
}

void CallTracker::end_call(const KeyQueue& queue) {
  --open_call_count_;
  prober_.record_probe_end(queue.get_call().probe);
  if (!queue.get_call().is_monitored) return;
  crash_detector_.record_call_end();
  changes_.request_commit(crash_detector_.needs_commit() ? CommitUrgency::immediate : CommitUrgency::normal);
}

void CallTracker::check_deadlines(std::vector<CallTicket>& timed_out) {
  const Time now = clock_.now();
  if (open_call_count_ == 0 || now < next_deadline_check_) return;

  next_deadline_check_ = now + std::clamp(timeout_ / 20, Duration{1}, Duration{100});
  std::vector<KeyQueue*> expired;
  keys_.for_each([&](KeyQueue& queue) {
    if (queue.is_calling() && queue.get_call().deadline <= now) expired.push_back(&queue);
  });
  for (KeyQueue* queue : expired) check_deadline(*queue, timed_out);
}

void CallTracker::abandon_calls(std::vector<CallTicket>& timed_out) {
  keys_.for_each([&](KeyQueue& queue) {
    if (!queue.is_calling()) return;
    queue.mark_timed_out();
    timed_out.push_back(queue.get_ticket());
  });
}

void CallTracker::postpone_timed_out_keys() {
  keys_.for_each([&](KeyQueue& queue) {
    const Time deadline = queue.get_call().deadline;
    if (!queue.is_timed_out() || !queue.has_entry() || !queue.get_entry().next_retry_at) return;
    ledger::Entry& entry = queue.edit_entry();
    entry.scheduled_retry_at = entry.next_retry_at;
    entry.next_retry_at = std::max(*entry.next_retry_at, deadline + (core::hard_timeout_factor - 1) * timeout_);
    changes_.mark_dirty(queue, CommitUrgency::normal);
  });
}

Time CallTracker::get_next_tick() const {
  return open_call_count_ > 0 ? std::max(next_deadline_check_, clock_.now() + Duration{1}) : Time::max();
}

}  // namespace layby::subscription
