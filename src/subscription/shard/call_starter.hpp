#pragma once

#include <optional>
#include <set>
#include <string>
#include <utility>

#include "subscription/shard/backlog.hpp"
#include "subscription/shard/cached_clock.hpp"
#include "subscription/shard/call.hpp"
#include "subscription/shard/call_allowance.hpp"
#include "subscription/shard/call_tracker.hpp"
#include "subscription/shard/change_set.hpp"
#include "subscription/shard/key_scheduler.hpp"
#include "subscription/shard/key_table.hpp"
#include "subscription/shard/moved_key_handler.hpp"
#include "subscription/shard/process_crash_detector.hpp"
#include "subscription/shard/retry_executor.hpp"

namespace layby::subscription {

/// Runs the checks that a selected KeyQueue must pass before its head record is called, and starts the call. Guarded by
/// the shard's lock.
class CallStarter {
 public:
  CallStarter(const CachedClock& clock, const KeyTable& keys, Backlog& backlog, ChangeSet& changes,
              KeyScheduler& scheduler, RetryExecutor& retries, MovedKeyHandler& moved_keys,
              ProcessCrashDetector& crash_detector, CallTracker& calls)
      : clock_(clock),
        keys_(keys),
        backlog_(backlog),
        changes_(changes),
        scheduler_(scheduler),
        retries_(retries),
        moved_keys_(moved_keys),
        crash_detector_(crash_detector),
        calls_(calls) {}

  /// Either sets `call`, or returns `queue` to the scheduler. Requires that it is marked as queued and that the
  /// scheduler does not have it.
  StepResult try_start_call(KeyQueue& queue, const CallAllowance& allowance, std::optional<Call>& call);

  /// Identifies the keys that have an open call.
  [[nodiscard]] std::set<std::string> get_busy_keys() const;
  /// `busy_keys` have an open call in an earlier term in this process, and must not be called.
  void set_excluded_keys(std::set<std::string> busy_keys) { excluded_keys_ = std::move(busy_keys); }
  /// When a key that waits for a check should be tried again, or Time::max().
  [[nodiscard]] Time get_next_tick() const;

 private:
  [[nodiscard]] std::string format_key_id(const KeyQueue& queue) const;
  /// None if the call may start.
  std::optional<StepResult> check_for_crash_loop(KeyQueue& queue);

  const CachedClock& clock_;
  const KeyTable& keys_;
  Backlog& backlog_;
  ChangeSet& changes_;
  KeyScheduler& scheduler_;
  RetryExecutor& retries_;
  MovedKeyHandler& moved_keys_;
  ProcessCrashDetector& crash_detector_;
  CallTracker& calls_;

  std::set<std::string> excluded_keys_;
};

}  // namespace layby::subscription
