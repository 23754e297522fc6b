#pragma once

#include <optional>
#include <vector>

#include "subscription/shard/breaker.hpp"
#include "subscription/shard/cached_clock.hpp"
#include "subscription/shard/call.hpp"
#include "subscription/shard/change_set.hpp"
#include "subscription/shard/key_table.hpp"
#include "subscription/shard/prober.hpp"
#include "subscription/shard/process_crash_detector.hpp"
#include "subscription/shard/verdict_handler.hpp"

namespace layby::subscription {

/// Counts a shard's open calls and enforces their timeout. Guarded by the shard's lock.
class CallTracker {
 public:
  CallTracker(Duration timeout, CachedClock& clock, const KeyTable& keys, Breaker& breaker,
              ProcessCrashDetector& crash_detector, ChangeSet& changes, Prober& prober, VerdictHandler& verdicts)
      : clock_(clock),
        keys_(keys),
        breaker_(breaker),
        crash_detector_(crash_detector),
        changes_(changes),
        prober_(prober),
        verdicts_(verdicts),
        timeout_(timeout) {}

  /// Sets `call` to a call of the head record of `queue`, which must be loaded. Its timeout runs from `started_at`.
  void start_call(KeyQueue& queue, Time started_at, std::optional<Call>& call);
  void finish_call(KeyQueue& queue, Verdict&& verdict);
  /// If the open call of `queue` is past its deadline, appends it to `timed_out` and fails it. The key cannot be called
  /// again until `finish_call`.
  void check_deadline(KeyQueue& queue, std::vector<CallTicket>& timed_out);
  /// Times out the calls whose deadline has passed, and appends them to `timed_out`, also if it then throws.
  void check_deadlines(std::vector<CallTicket>& timed_out);
  /// Marks all open calls as timed out, with no other effect, and appends them to `timed_out`.
  void abandon_calls(std::vector<CallTicket>& timed_out);
  /// The next owner cannot see a timed-out call end, so this postpones each one's retry until its hard timeout.
  void postpone_timed_out_keys();

  /// The open calls that have not timed out.
  [[nodiscard]] int count_open_calls() const { return open_call_count_; }
  /// When `check_deadlines` is next due, or Time::max().
  [[nodiscard]] Time get_next_tick() const;

 private:
  void end_call(const KeyQueue& queue);

  CachedClock& clock_;
  const KeyTable& keys_;
  Breaker& breaker_;
  ProcessCrashDetector& crash_detector_;
  ChangeSet& changes_;
  Prober& prober_;
  VerdictHandler& verdicts_;

  Duration timeout_;
  int open_call_count_ = 0;
  Time next_deadline_check_{};
};

}  // namespace layby::subscription
