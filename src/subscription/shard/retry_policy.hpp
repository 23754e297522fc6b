#pragma once

#include <cstdint>
#include <optional>

#include "layby/subscription.hpp"
#include "layby/verdict.hpp"

/// The retry policy: pure functions that decide whether a key retries in memory, parks or stops retrying.
namespace layby::subscription {

/// Why a call was made while the breaker was open.
enum class ProbeKind : std::uint8_t {
  none,
  new_arrival,  ///< A key arrived that had not been tried.
  periodic,     ///< The probe interval passed.
  sweep,        ///< Few keys are waiting, so each is tried once.
};

/// The retry state of a key that was already parked, and not draining, when its call failed.
struct ParkedState {
  Status status = Status::scheduled;
  int retries = 0;
  /// False for an operator's retry, and for the late result of a call that has timed out.
  bool automatic_retry = true;
  /// False if a wait that the handler chose made this call earlier than the schedule would have.
  bool schedule_due = true;
  Duration since_last_failure{};
};

/// Why the head record of a key cannot be finished.
enum class FailureTrigger : std::uint8_t {
  verdict,               ///< A call failed or timed out.
  process_crash,         ///< The ProcessCrashDetector found that its calls crash the process.
  dead_letter,           ///< It was imported, and only an operator starts its delivery.
  retired_while_paused,  ///< It must be neither called nor left in the source.
};

/// The input of `decide_retry`. Unless `trigger` is `verdict`, only `parked` is used.
struct FailureFacts {
  FailureTrigger trigger = FailureTrigger::verdict;
  Verdict::Kind kind = Verdict::Kind::retry;
  /// The remainder of the wait that the handler chose.
  Duration wait{};
  /// How long that wait has been kept in memory only.
  Duration deferred_for{};
  /// The key cannot wait in memory: its call timed out and is still open, or the shard is stopping.
  bool must_park = false;
  /// The record's failures that did and did not spend an attempt, before this one.
  int spent_attempts = 0;
  int unspent_attempts = 0;
  /// The handler has answered for other keys while this one kept failing.
  bool key_specific = false;
  /// Failures of any key since the start of the last call that the handler answered.
  std::uint64_t recent_failure_count = 0;
  bool breaker_open = false;
  /// The breaker is open because the handler has rejected every record.
  bool rejecting_all = false;
  ProbeKind probe = ProbeKind::none;
  std::optional<ParkedState> parked{};
};

struct RetryDecision {
  enum class Action : std::uint8_t {
    retry_in_place,  ///< Call again after `delay`, without an entry.
    defer_wait,      ///< Keep the handler's wait in memory, and decide again after `delay`.
    schedule,        ///< Park, or stay parked, until `delay` has passed.
    exhaust,
    mark_unrecoverable,
    keep_schedule,
  };

  Action action = Action::retry_in_place;
  /// Before jitter, which does not apply to a wait that the handler chose.
  Duration delay{};
  bool spends_attempt = false;
  /// The entry's retry count afterwards.
  int retries = 0;
  /// Whether the failure becomes the entry's latest reason. That of an outage says nothing about the key.
  bool records_reason = true;

  bool operator==(const RetryDecision&) const = default;
};

/// `max_attempts` is the subscription's `attempts`, and `spec` the key's retry schedule.
RetryDecision decide_retry(const FailureFacts& facts, int max_attempts, const RetrySpec& spec);

/// A key whose head record waits for an earlier record in another shard.
struct MovedKeyFacts {
  bool has_entry = false;
  bool predecessor_parked = false;
  bool near_queue_limit = false;
  Duration deferred_for{};
};

/// Whether the key waits in a ledger entry instead of in memory.
bool should_park_moved_key(const MovedKeyFacts& facts);

/// The next step of the schedule after `retries` retries.
RetryDecision decide_next_retry(int retries, const RetrySpec& spec);

}  // namespace layby::subscription
