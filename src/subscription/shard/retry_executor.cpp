#include "subscription/shard/retry_executor.hpp"

#include <utility>

namespace layby::subscription {

void RetryExecutor::apply_policy(KeyQueue& queue, FailureFacts facts, const Reason& reason) {
  if (!facts.parked && queue.is_blocked()) facts.parked = get_parked_state(queue, false);
  const RetryDecision decision = decide_retry(facts, options_.attempts, get_retry_spec(queue));
  if (decision.action == RetryDecision::Action::retry_in_place) {
    queue.count_failure(decision.spends_attempt);
    return scheduler_.delay(queue, core::apply_jitter(decision.delay, random_));
  }
  if (decision.action == RetryDecision::Action::defer_wait) {
    if (queue.find_deferred_wait() == nullptr) {
      queue.count_failure(false);
      queue.set_deferred_wait({facts.kind, reason, clock_.now(), clock_.now() + facts.wait});
    }
    return scheduler_.delay(queue, decision.delay);
  }

  if (!facts.parked) {
    park(queue, reason);
  } else if (decision.records_reason) {
    queue.record_reason(reason, clock_.now());
  }
  changes_.mark_dirty(queue, CommitUrgency::normal);
  if (facts.kind == Verdict::Kind::unavailable || facts.kind == Verdict::Kind::unreachable) {
    parked_evidence_[queue.get_number()] = queue.get_attempts().evidence;
  } else {
    clear_parked_evidence(queue);
  }
  update_schedule(queue, decision, facts.wait);
}

void RetryExecutor::stop_at_dead_letter(KeyQueue& queue) {
  const ledger::HeldRecord held{*backlog_.find_record(queue.get_slot(queue.get_head()))};
  apply_policy(queue, {.trigger = FailureTrigger::dead_letter}, make_dead_letter_reason(*held.imported->park_reason));
}

void RetryExecutor::update_schedule(KeyQueue& queue, const RetryDecision& decision, Duration handler_wait) {
  using enum RetryDecision::Action;
  ledger::Entry& entry = queue.edit_entry();
  const bool spent_retry = std::exchange(entry.retries, decision.retries) != decision.retries;
  if (decision.action == keep_schedule) return;
  if (decision.action != schedule) {
    return stop_retrying(queue, decision.action == exhaust ? Status::exhausted : Status::unrecoverable);
  }
  if (handler_wait <= Duration::zero()) return schedule_retry(queue, core::apply_jitter(decision.delay, random_));

  const Time scheduled_retry_at = entry.scheduled_retry_at && !spent_retry
                                      ? *entry.scheduled_retry_at
                                      : clock_.now() + decide_next_retry(entry.retries, get_retry_spec(queue)).delay;
  schedule_retry(queue, decision.delay);
  entry.scheduled_retry_at = scheduled_retry_at;
  changes_.request_commit(CommitUrgency::immediate);
}

ParkedState RetryExecutor::get_parked_state(const KeyQueue& queue, bool automatic_retry) const {
  const ledger::Entry& entry = queue.get_entry();
  const Time now = clock_.now();
  return {.status = entry.status,
          .retries = entry.retries,
          .automatic_retry = automatic_retry,
          .schedule_due = entry.scheduled_retry_at.value_or(now) <= now,
          .since_last_failure = now - entry.last_failed_at};
}

// The caller then sets the entry's status.
void RetryExecutor::park(KeyQueue& queue, const Reason& reason) {
  backlog_.store_head(queue);
  if (!queue.has_entry()) {
    keys_.add_entry(queue, {.first_reason = reason.text, .failed_at = clock_.now(), .first_cause = reason.cause});
  }
  changes_.record_parking(queue, reason);
  restart_entry(queue, reason);
}

void RetryExecutor::restart_entry(KeyQueue& queue, const Reason& reason) {
  queue.edit_entry().retries = 0;
  queue.record_reason(reason, clock_.now());
  changes_.mark_dirty(queue, CommitUrgency::immediate);
}

void RetryExecutor::hold_for_predecessor(KeyQueue& queue, const ledger::RecordRank& rank, const Reason& reason) {
  backlog_.store_head(queue);
  // An existing entry is not logged or counted as another parking.
  queue.has_entry() ? restart_entry(queue, reason) : park(queue, reason);
  unblock(queue, queue.get_entry().outcome);
  queue.edit_entry().waiting_rank = rank;
}

void RetryExecutor::schedule_next_retry(KeyQueue& queue, int retry_count) {
  update_schedule(queue, decide_next_retry(retry_count, get_retry_spec(queue)), Duration::zero());
}

void RetryExecutor::schedule_retry(KeyQueue& queue, Duration delay) {
  queue.schedule_retry(clock_.now(), delay);
  scheduler_.schedule_at(queue.get_number(), clock_.now() + delay);
}

void RetryExecutor::stop_retrying(KeyQueue& queue, Status status) {
  queue.stop_retrying(status);
  changes_.mark_dirty(queue, CommitUrgency::immediate);
}

void RetryExecutor::unblock(KeyQueue& queue, Outcome outcome) {
  queue.unblock(outcome);
  clear_parked_evidence(queue);
}

FailureEvidence RetryExecutor::get_parked_evidence(const KeyQueue& queue) const {
  const auto evidence = parked_evidence_.find(queue.get_number());
  return evidence != parked_evidence_.end() ? evidence->second : FailureEvidence{};
}

const RetrySpec& RetryExecutor::get_retry_spec(const KeyQueue& queue) const {
  return queue.has_entry() && queue.get_entry().retry_spec ? *queue.get_entry().retry_spec : options_.retries;
}

}  // namespace layby::subscription
