#pragma once

#include "layby/verdict.hpp"
#include "subscription/shard/actions/record_remover.hpp"
#include "subscription/shard/backlog.hpp"
#include "subscription/shard/breaker.hpp"
#include "subscription/shard/cached_clock.hpp"
#include "subscription/shard/change_set.hpp"
#include "subscription/shard/key_scheduler.hpp"
#include "subscription/shard/lifecycle.hpp"
#include "subscription/shard/outage_tracker.hpp"
#include "subscription/shard/retry_executor.hpp"

namespace layby::subscription {

/// Applies a call's verdict to its KeyQueue: removes the record after a success, and gathers the retry policy's input
/// after a failure. It has no state of its own. Guarded by the shard's lock.
class VerdictHandler {
 public:
  VerdictHandler(CachedClock& clock, const Lifecycle& lifecycle, const Breaker& breaker, Backlog& backlog,
                 ChangeSet& changes, KeyScheduler& scheduler, RetryExecutor& retries, OutageTracker& outages,
                 RecordRemover& remover)
      : clock_(clock),
        lifecycle_(lifecycle),
        breaker_(breaker),
        backlog_(backlog),
        changes_(changes),
        scheduler_(scheduler),
        retries_(retries),
        outages_(outages),
        remover_(remover) {}

  /// Ends the open call of `queue`, and reschedules or releases the queue.
  void apply_verdict(KeyQueue& queue, Verdict&& verdict);
  /// Counts the open call of `queue`, which is marked as timed out, as failed.
  void apply_timeout(KeyQueue& queue, Duration timeout);
  /// Decides again on the DeferredWait of `queue`, which has been removed from the delayed queues.
  void review_deferred_wait(KeyQueue& queue);

 private:
  void apply_success(KeyQueue& queue, Verdict& verdict);
  void apply_failure(KeyQueue& queue, const Verdict& verdict);
  [[nodiscard]] FailureFacts get_failure_facts(const KeyQueue& queue, Verdict::Kind kind, Duration wait) const;

  CachedClock& clock_;
  const Lifecycle& lifecycle_;
  const Breaker& breaker_;
  Backlog& backlog_;
  ChangeSet& changes_;
  KeyScheduler& scheduler_;
  RetryExecutor& retries_;
  OutageTracker& outages_;
  RecordRemover& remover_;
};

}  // namespace layby::subscription
