#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "core/backoff.hpp"
#include "layby/subscription.hpp"
#include "subscription/shard/backlog.hpp"
#include "subscription/shard/cached_clock.hpp"
#include "subscription/shard/change_set.hpp"
#include "subscription/shard/failure.hpp"
#include "subscription/shard/key_scheduler.hpp"
#include "subscription/shard/key_table.hpp"
#include "subscription/shard/retry_policy.hpp"

namespace layby::subscription {

/// Executes the decisions of the retry policy on KeyQueues: it delays, parks, schedules and unblocks keys, and decides
/// nothing itself. It owns the failure evidence of parked keys, which is not stored. Guarded by the shard's lock.
class RetryExecutor {
 public:
  RetryExecutor(const Subscription& options, const CachedClock& clock, core::Random& random, KeyTable& keys,
                Backlog& backlog, ChangeSet& changes, KeyScheduler& scheduler)
      : options_(options),
        clock_(clock),
        random_(random),
        keys_(keys),
        backlog_(backlog),
        changes_(changes),
        scheduler_(scheduler) {}

  /// Applies `decide_retry` to the head record of `queue`, which must be loaded. This sets `facts.parked` unless the
  /// caller has. Afterwards the queue is either delayed, or has an entry and is in its previous phase.
  void apply_policy(KeyQueue& queue, FailureFacts facts, const Reason& reason);
  /// Applies the policy to an imported head record at which draining stops. Requires `queue.stops_at_head()`.
  void stop_at_dead_letter(KeyQueue& queue);
  /// The retry state of `queue`, which must be blocked.
  [[nodiscard]] ParkedState get_parked_state(const KeyQueue& queue, bool automatic_retry) const;
  /// Schedules the retry that follows `retry_count` retries, or marks the entry as exhausted.
  void schedule_next_retry(KeyQueue& queue, int retry_count);
  void stop_retrying(KeyQueue& queue, Status status);
  /// Makes the entry drain.
  void unblock(KeyQueue& queue, Outcome outcome);
  /// Gives the head record, which must be loaded, a draining entry that waits for another shard at `rank`.
  void hold_for_predecessor(KeyQueue& queue, const ledger::RecordRank& rank, const Reason& reason);

  /// The evidence that was kept at the last failure of `queue`, which must have an entry.
  [[nodiscard]] FailureEvidence get_parked_evidence(const KeyQueue& queue) const;
  void clear_parked_evidence(const KeyQueue& queue) { parked_evidence_.erase(queue.get_number()); }

 private:
  void park(KeyQueue& queue, const Reason& reason);
  /// Starts the failure history of the head record in an existing entry.
  void restart_entry(KeyQueue& queue, const Reason& reason);
  void update_schedule(KeyQueue& queue, const RetryDecision& decision, Duration handler_wait);
  void schedule_retry(KeyQueue& queue, Duration delay);
  [[nodiscard]] const RetrySpec& get_retry_spec(const KeyQueue& queue) const;

  const Subscription& options_;
  const CachedClock& clock_;
  core::Random& random_;
  KeyTable& keys_;
  Backlog& backlog_;
  ChangeSet& changes_;
  KeyScheduler& scheduler_;

  /// Only keys whose last verdict was `unavailable` or `unreachable` have an element.
  boost::unordered_flat_map<ledger::SequenceNumber, FailureEvidence> parked_evidence_;
};

}  // namespace layby::subscription
