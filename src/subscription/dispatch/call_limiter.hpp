#pragma once

#include <optional>
#include <span>

#include "core/mutex.hpp"
#include "layby/delivery.hpp"
#include "subscription/dispatch/adaptive_mutex.hpp"
#include "subscription/dispatch/call.hpp"
#include "subscription/dispatch/call_budget.hpp"
#include "subscription/dispatch/handler_crash_detector.hpp"

namespace layby::subscription {

/// Slots of the concurrency budget that one take has reserved.
struct CallGrant {
  int call_count = 0;
  /// How many of those calls may be retries of parked keys. The first is a subset of the second.
  int scheduled_retry_count = 0;
  int operator_retry_count = 0;
  /// If set, only a probe may start. It is a copy of the budget's timer, for the shard to update.
  std::optional<ProbeTimer> probe_timer{};
  /// If set, no other shard may start a call.
  std::optional<Partition> only_shard{};
  /// Whether a kind of call is denied only because of another take's reservation.
  bool contended = false;
};

/// Decides how many calls a subscription may start. It is the one lock that the subscription's shards share on the path
/// of a call, and owns the CallBudget and the HandlerCrashDetector.
///
/// Thread-safe. `mutex_` is a leaf lock that may be acquired under a shard's. Only counters and the table of suspects
/// change under it.
class CallLimiter {
 public:
  struct CallStart {
    const Delivery* delivery = nullptr;
    bool is_retry = false;
    /// Output.
    CallTicket ticket{};
  };

  struct CallEnd {
    /// None if the call has timed out.
    std::optional<CallTicket> ticket{};
    /// Null if the call was cancelled. It becomes `reject` if the record keeps crashing the handler.
    Verdict* verdict = nullptr;
    /// Null if the verdict is no evidence about crashes.
    const Delivery* delivery = nullptr;
    bool parked = false;
    /// Output: the record is to be its shard's next call.
    bool probe_first = false;
  };

  CallLimiter(int concurrency, const Clock& clock) : clock_(clock), budget_(concurrency, clock), crashes_(clock) {}

  /// Reserves up to `max_count` calls. A grant of one or more must be passed to `start_calls`, even if no call starts.
  [[nodiscard]] CallGrant reserve_calls(int max_count);
  /// Starts `calls`, and returns the rest of `grant` to the budget.
  void start_calls(const CallGrant& grant, std::span<CallStart> calls);
  void end_calls(Partition shard, std::span<CallEnd> calls);
  void time_out_calls(std::span<const CallTicket> tickets);

  void add_shard(Partition shard, const ledger::Checkpoint& checkpoint);
  /// Calls no longer wait for the suspects of `shard`.
  void release_suspects(Partition shard);
  /// Whether calls start one at a time, to find a record that crashes the handler.
  [[nodiscard]] bool is_isolating() const;

  /// How many calls may start now; zero or negative if none.
  [[nodiscard]] int get_capacity() const;
  /// Includes those that have timed out.
  [[nodiscard]] int get_open_call_count() const;
  [[nodiscard]] bool is_at_call_limit() const;

  TickResult tick();
  [[nodiscard]] Time get_next_tick() const;

 private:
  [[nodiscard]] int compute_capacity() const LAYBY_REQUIRES(mutex_);
  [[nodiscard]] Time compute_next_tick() const LAYBY_REQUIRES(mutex_);
  /// While isolating: when the open call, if any, counts as hanging.
  [[nodiscard]] Time get_isolation_end() const LAYBY_REQUIRES(mutex_);

  const Clock& clock_;
  mutable AdaptiveMutex mutex_;
  CallBudget budget_ LAYBY_GUARDED_BY(mutex_);
  HandlerCrashDetector crashes_ LAYBY_GUARDED_BY(mutex_);
  /// Sums over the grants that have not been passed to `start_calls` yet.
  int reserved_call_count_ LAYBY_GUARDED_BY(mutex_) = 0;
  int reserved_retry_count_ LAYBY_GUARDED_BY(mutex_) = 0;
  /// Whether the latest call began while no other was open.
  bool last_call_was_alone_ LAYBY_GUARDED_BY(mutex_) = false;
};

}  // namespace layby::subscription
