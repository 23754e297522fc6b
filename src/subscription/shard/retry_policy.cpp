#include "subscription/shard/retry_policy.hpp"

#include <algorithm>

#include "core/backoff.hpp"

namespace layby::subscription {
namespace {

using namespace std::chrono_literals;
using RetryAction = RetryDecision::Action;

// With no other key's answer to compare, a record parks after this many `unavailable` verdicts.
constexpr int max_unspent_attempts = 10;
// After more failures in a row than this, a wait may be the start of an outage, so it parks no key at once.
constexpr std::uint64_t max_isolated_failure_count = 3;
constexpr Duration deferral_interval = 100ms;
constexpr Duration max_deferral = 1s;
// A predecessor that is not parked usually finishes within a commit interval, so a moved key first waits in memory.
constexpr Duration max_moved_key_wait = 5s;
constexpr Duration max_moved_key_wait_near_limit = 500ms;

RetryDecision make_in_place_retry(const FailureFacts& facts, bool spends_attempt) {
  const int failure_count = facts.spent_attempts + facts.unspent_attempts + 1;
  return {.delay = core::compute_backoff(25ms, 2s, failure_count), .spends_attempt = spends_attempt};
}

RetryDecision decide_wait(const FailureFacts& facts) {
  const bool isolated = facts.recent_failure_count <= max_isolated_failure_count || facts.deferred_for >= max_deferral;
  if (facts.must_park || (!facts.breaker_open && (facts.key_specific || isolated))) {
    return {.action = RetryAction::schedule, .delay = facts.wait};
  }
  return {.action = RetryAction::defer_wait, .delay = std::min(facts.wait, deferral_interval)};
}

bool is_unavailable_too_often(const FailureFacts& facts, int max_attempts) {
  const int failure_count = facts.spent_attempts + facts.unspent_attempts + 1;
  if (!facts.breaker_open && facts.key_specific) return failure_count >= max_attempts;
  return failure_count >= std::max(max_attempts, max_unspent_attempts) &&
         (!facts.breaker_open || facts.probe == ProbeKind::periodic);
}

RetryDecision decide_for_live_key(const FailureFacts& facts, int max_attempts, const RetrySpec& spec) {
  if (facts.kind == Verdict::Kind::reject) {
    return facts.rejecting_all ? make_in_place_retry(facts, false)
                               : RetryDecision{.action = RetryAction::mark_unrecoverable};
  }
  if (facts.wait > 0ms) return decide_wait(facts);
  // The Prober limits the call rate, and a record that is suspected of crashing the handler must be ready for the first
  // one.
  if (facts.kind == Verdict::Kind::unreachable && facts.breaker_open && !facts.must_park) return {};

  const bool spends_attempt = facts.kind == Verdict::Kind::retry && !facts.breaker_open;
  bool parks = facts.must_park;
  if (facts.kind == Verdict::Kind::unavailable) {
    parks = parks || is_unavailable_too_often(facts, max_attempts);
  } else if (facts.kind == Verdict::Kind::retry) {
    // Periodic probes park their keys, so that a long run of bad records, which looks like an outage, does end.
    parks = parks || (spends_attempt ? facts.spent_attempts + 1 >= max_attempts : facts.probe == ProbeKind::periodic);
  }
  return parks ? decide_next_retry(0, spec) : make_in_place_retry(facts, spends_attempt);
}

RetryDecision decide_for_parked_key(const FailureFacts& facts, const ParkedState& parked, const RetrySpec& spec) {
  if (facts.kind == Verdict::Kind::reject)
    return {.action = RetryAction::mark_unrecoverable, .retries = parked.retries};

  const bool has_wait = facts.wait > 0ms;
  const bool is_about_key =
      facts.kind == Verdict::Kind::retry || (facts.kind == Verdict::Kind::unavailable && facts.key_specific);
  const bool records_reason = is_about_key || has_wait;
  if (parked.status != Status::scheduled || (!parked.automatic_retry && !has_wait)) {
    return {.action = RetryAction::keep_schedule, .retries = parked.retries, .records_reason = records_reason};
  }

  const bool spends_retry =
      parked.automatic_retry && is_about_key && !facts.breaker_open && (parked.schedule_due || !has_wait);
  RetryDecision decision = decide_next_retry(parked.retries + (spends_retry ? 1 : 0), spec);
  decision.records_reason = records_reason;
  if (has_wait) {
    decision.delay = facts.wait;
  } else if (!spends_retry) {
    // The retry count is constant in an outage, so the wait grows with the outage's length instead.
    decision.delay = std::max(decision.delay, std::min(parked.since_last_failure, spec.max_backoff));
  }
  return decision;
}

}  // namespace

RetryDecision decide_retry(const FailureFacts& facts, int max_attempts, const RetrySpec& spec) {
  switch (facts.trigger) {
    case FailureTrigger::process_crash:
      return {.action = RetryAction::mark_unrecoverable, .retries = facts.parked ? facts.parked->retries : 0};
    case FailureTrigger::dead_letter:
      return {.action = RetryAction::exhaust};
    case FailureTrigger::retired_while_paused:
      return decide_next_retry(0, spec);
    case FailureTrigger::verdict:
      break;
  }
  return facts.parked ? decide_for_parked_key(facts, *facts.parked, spec)
                      : decide_for_live_key(facts, max_attempts, spec);
}

bool should_park_moved_key(const MovedKeyFacts& facts) {
  const Duration max_wait = facts.near_queue_limit ? max_moved_key_wait_near_limit : max_moved_key_wait;
  return facts.has_entry || facts.predecessor_parked || facts.deferred_for >= max_wait;
}

RetryDecision decide_next_retry(int retries, const RetrySpec& spec) {
  return {.action = retries >= spec.max_retries ? RetryAction::exhaust : RetryAction::schedule,
          .delay = core::compute_backoff(spec.backoff, spec.max_backoff, retries),
          .retries = retries};
}

}  // namespace layby::subscription
