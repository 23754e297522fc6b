#include "subscription/shard/verdict_handler.hpp"

#include <algorithm>
#include <chrono>
#include <format>
#include <utility>

#include "core/time.hpp"

namespace layby::subscription {
namespace {

constexpr Duration max_handler_wait = std::chrono::days{7};

}  // namespace

void VerdictHandler::apply_verdict(KeyQueue& queue, Verdict&& verdict) {
  const bool timed_out = queue.is_timed_out();
  queue.mark_inactive();
  if (verdict.kind == Verdict::Kind::ok) {
    apply_success(queue, verdict);
  } else if (!lifecycle_.is(Lifecycle::stopping) || verdict.kind == Verdict::Kind::reject ||
             verdict.wait > Duration::zero()) {
    // During a stop the handler may be stopping too, so other failures are left to the next owner, uncounted.
    clock_.refresh();
    verdict.wait = std::min(verdict.wait, max_handler_wait);
    if (!timed_out) {
      apply_failure(queue, verdict);
    } else if (queue.is_blocked()) {
      // The timeout was counted as this call's failure. Its result may still add a reason, a wait or a rejection.
      FailureFacts facts = get_failure_facts(queue, verdict.kind, verdict.wait);
      facts.parked->automatic_retry = false;
      retries_.apply_policy(queue, facts, make_reason(verdict));
    }
  }
  if (queue.is_inactive()) scheduler_.reschedule(queue);
}

void VerdictHandler::apply_timeout(KeyQueue& queue, Duration timeout) {
  changes_.record_timeout();
  apply_failure(queue, retry(std::format("no answer within {}", core::format_duration(timeout))));
}

void VerdictHandler::apply_success(KeyQueue& queue, Verdict& verdict) {
  outages_.record_success(queue.get_call().start);
  for (Record& record : verdict.emitted) changes_.add_emitted_record(std::move(record));
  backlog_.finish_head(queue);
  changes_.request_commit(CommitUrgency::normal);
  if (!queue.has_entry()) return;

  const bool is_operator_retry = queue.get_call().is_operator_retry;
  retries_.clear_parked_evidence(queue);
  if (auto action_id = queue.take_pending_retry()) {
    changes_.add_answer(
        std::move(*action_id), changes_.get_ref(queue), Answer::Result::done,
        is_operator_retry ? "the record succeeded" : "the record succeeded in a call that was already in flight");
  }
  remover_.cancel_removal(queue);
  if (queue.is_blocked()) retries_.unblock(queue, is_operator_retry ? Outcome::retried : Outcome::resolved);
  changes_.mark_dirty(queue, CommitUrgency::normal);
}

void VerdictHandler::apply_failure(KeyQueue& queue, const Verdict& verdict) {
  const Reason reason = make_reason(verdict);
  const HandlerHistory& history = breaker_.get_history();
  const Attempts& attempts = queue.get_attempts();
  FailureEvidence evidence = queue.is_blocked() ? retries_.get_parked_evidence(queue) : attempts.evidence;
  const Breaker::FailedCall call{
      .adds_failing_key = !queue.has_entry() &&
                          attempts.spent_count + attempts.unspent_count == attempts.unreachable_count &&
                          queue.get_call().start.answer_count == history.get_position().answer_count,
      .predates_recovery = outages_.predates_recovery(queue),
      .parked = queue.is_blocked(),
      .others_answered = evidence.update(history),
      .start = queue.get_call().start,
      .key_hash = queue.has_key() ? queue.get_hash() : queue.get_serial(),
      .record_count = std::max<std::uint64_t>(1, queue.count_unheld_records())};
  if (verdict.kind == Verdict::Kind::unreachable) queue.count_unreachable();
  const bool was_paused = history.is_intake_paused();
  outages_.record_failure(verdict, reason, call);
  evidence.failure_number = history.get_position().failure_count;
  queue.set_evidence(evidence);

  if (queue.get_call().is_operator_retry) {
    changes_.add_answer(*queue.take_pending_retry(), changes_.get_ref(queue), Answer::Result::failed, reason.text,
                        reason.get_cause());
    changes_.mark_dirty(queue, CommitUrgency::immediate);
  }
  FailureFacts facts = get_failure_facts(queue, verdict.kind, verdict.wait);
  // The reject that pauses intake is the last one that parks, unless it would take a backlog into the ledger.
  facts.rejecting_all = was_paused || (call.record_count > 1 && history.is_intake_paused());
  retries_.apply_policy(queue, facts, reason);
}

void VerdictHandler::review_deferred_wait(KeyQueue& queue) {
  const DeferredWait wait = *queue.find_deferred_wait();
  const Time now = clock_.now();
  // An import may have given the key an entry, and an operator may then have removed the record.
  if (wait.ends_at <= now || queue.has_entry()) return scheduler_.end_delay(queue);

  FailureEvidence evidence = queue.get_attempts().evidence;
  evidence.update(breaker_.get_history());
  queue.set_evidence(evidence);
  FailureFacts facts = get_failure_facts(queue, wait.kind, wait.ends_at - now);
  facts.deferred_for = now - wait.failed_at;
  backlog_.load_head(queue);
  queue.mark_inactive();
  retries_.apply_policy(queue, facts, wait.reason);
  if (!queue.is_inactive()) return;
  queue.clear_deferred_wait();
  scheduler_.reschedule(queue);
}

FailureFacts VerdictHandler::get_failure_facts(const KeyQueue& queue, Verdict::Kind kind, Duration wait) const {
  const bool cannot_defer_wait = wait > Duration::zero() && (lifecycle_.is(Lifecycle::stopping) || queue.has_entry());
  FailureFacts facts{.kind = kind,
                     .wait = wait,
                     .must_park = queue.is_timed_out() || cannot_defer_wait,
                     .spent_attempts = queue.get_attempts().spent_count,
                     .unspent_attempts = queue.get_attempts().unspent_count,
                     .key_specific = queue.get_attempts().evidence.key_specific,
                     .recent_failure_count = breaker_.get_history().get_recent_failure_count(),
                     .breaker_open = breaker_.is_open(),
                     .probe = queue.get_call().probe};
  if (queue.is_blocked()) facts.parked = retries_.get_parked_state(queue, !queue.get_call().is_operator_retry);
  return facts;
}

}  // namespace layby::subscription
