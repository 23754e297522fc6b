#pragma once

#include <list>
#include <optional>

#include "layby/clock.hpp"
#include "subscription/dispatch/latency_window.hpp"
#include "subscription/shard/call_allowance.hpp"
#include "subscription/shard/probe_timer.hpp"

namespace layby::subscription {

/// Divides a subscription's `concurrency` among its calls, so that keys that hang cannot take all of it.
///
/// Retries of parked keys have a share. A call that has run far longer than successes usually do is released, and stops
/// counting, once a later call has succeeded in the usual time. If long calls fill the budget, a reserve goes to
/// probes, which look for such a success. Not thread-safe: the CallLimiter's lock guards it.
class CallBudget {
 public:
  CallBudget(int concurrency, const Clock& clock);

  /// How many ordinary calls may start now; zero or negative if none.
  [[nodiscard]] int get_capacity() const;
  /// Whether a probe may start although there is no capacity.
  [[nodiscard]] bool allows_probe() const;
  [[nodiscard]] const ProbeTimer& get_probe_timer() const { return probe_timer_; }
  void record_probe(Time now) { probe_timer_.record_probe(now); }
  /// How many more retries of parked keys fit in their share; zero or negative if none.
  [[nodiscard]] int get_scheduled_retry_capacity() const { return get_retry_capacity(2); }
  [[nodiscard]] int get_operator_retry_capacity() const { return get_retry_capacity(3); }
  /// Calls that have neither ended nor timed out.
  [[nodiscard]] int get_active_count() const { return counted_call_count_ + released_call_count_; }
  [[nodiscard]] int get_open_count() const { return get_active_count() + timed_out_call_count_; }

  /// Whether uncounted calls are at their limit and no other call may start.
  [[nodiscard]] bool is_at_call_limit() const;
  [[nodiscard]] Duration get_long_call_threshold() const;
  /// When the newest of the counted calls started; none if there is none.
  [[nodiscard]] std::optional<Time> find_newest_call_start() const;

  CallTicket start_call(bool is_retry);
  void end_call(const CallTicket& ticket, bool succeeded);
  /// The ticket is void afterwards; the call ends with `end_timed_out_call`.
  void time_out_call(const CallTicket& ticket);
  void end_timed_out_call() { --timed_out_call_count_; }

  void tick();
  [[nodiscard]] Time get_next_tick() const;

 private:
  [[nodiscard]] int get_retry_capacity(int share_in_quarters) const;
  [[nodiscard]] Time get_release_time() const;
  [[nodiscard]] Time get_stall_time() const;
  void remove_call(const CallTicket& ticket);

  int concurrency_;
  const Clock& clock_;
  Time now_;

  /// Oldest first. New calls join the last counted group while `group_is_open_`, which each tick clears.
  std::list<CallGroup> counted_groups_;
  std::list<CallGroup> released_groups_;
  bool group_is_open_ = false;
  int counted_call_count_ = 0;
  int counted_retry_count_ = 0;
  int released_call_count_ = 0;
  int timed_out_call_count_ = 0;

  /// False until a call has succeeded. Until then the handler may just be slow, so the reserve is part of
  /// `concurrency_`.
  bool has_latency_sample_ = false;
  /// Of successful calls. `latency_p90_` is as of the last tick.
  LatencyWindow latencies_;
  bool latencies_changed_ = false;
  Duration latency_p90_{};
  Time window_started_at_;
  /// When the most recently started of the successful calls that were not long started.
  Time last_success_started_at_{};

  /// Whether an ordinary counted call has ended since the last tick, and the tick that last found one had.
  bool made_progress_ = false;
  Time last_progress_at_{};
  bool stalled_ = false;
  ProbeTimer probe_timer_;
};

}  // namespace layby::subscription
