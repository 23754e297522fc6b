#pragma once

#include <cstddef>
#include <optional>

#include "core/backoff.hpp"
#include "subscription/shard/backlog.hpp"
#include "subscription/shard/breaker.hpp"
#include "subscription/shard/cached_clock.hpp"
#include "subscription/shard/call.hpp"
#include "subscription/shard/call_allowance.hpp"
#include "subscription/shard/key_scheduler.hpp"
#include "subscription/shard/key_table.hpp"
#include "subscription/shard/probe_timer.hpp"
#include "subscription/shard/record_admitter.hpp"

namespace layby::subscription {

/// Decides when a shard makes a probe, and with which key. A probe is a single call that looks for a healthy key while
/// the Breaker is open, or while calls that hang have used up the CallBudget. In the second case the CallBudget
/// supplies the ProbeTimer, which all shards then share. Guarded by the shard's lock.
class Prober {
 public:
  struct Selection {
    StepResult result;
    /// The queue to call, or null. It has been removed from the ready queue.
    KeyQueue* queue = nullptr;
    ProbeKind kind = ProbeKind::none;
  };

  Prober(const Limits& limits, const CachedClock& clock, core::Random& random, const Breaker& breaker, KeyTable& keys,
         Backlog& backlog, KeyScheduler& scheduler, RecordAdmitter& admitter)
      : clock_(clock),
        random_(random),
        breaker_(breaker),
        keys_(keys),
        backlog_(backlog),
        scheduler_(scheduler),
        admitter_(admitter),
        max_window_bytes_(limits.max_buffered_bytes / 4) {}

  /// These two require that the breaker is open or `allowance.probe_timer` is set.
  Selection select_probe(const CallAllowance& allowance);
  /// The call of `selection` has started.
  void record_probe_start(const Selection& selection, const CallAllowance& allowance);
  /// `kind` is that of the call's CallInfo.
  void record_probe_end(ProbeKind kind);

  /// The breaker has opened.
  void begin_outage();
  /// The handler has asked for fewer calls.
  void cancel_sweep() { remaining_sweep_count_ = 0; }
  void make_probe_due() { outage_timer_.reset(); }

  /// The timestamp of the record that was read last, until it has been probed.
  [[nodiscard]] std::optional<Time> get_newest_timestamp() const { return newest_timestamp_; }
  /// The next future time at which an outage allows a probe, or Time::max().
  [[nodiscard]] Time get_next_tick() const;

 private:
  ProbeTimer& get_timer(const CallAllowance& allowance);
  /// Reads more keys to choose from. Returns false if it did nothing.
  bool widen_window(const ProbeTimer& timer);
  void record_arrival(Time timestamp, const ProbeTimer& timer);
  [[nodiscard]] bool is_window_full(const ProbeTimer& timer) const;
  [[nodiscard]] bool has_new_arrival(const ProbeTimer& timer, const CallAllowance& allowance) const;
  [[nodiscard]] bool can_sweep() const;
  /// The earliest time at which the open probes of an outage allow another.
  [[nodiscard]] Time get_min_probe_time(bool new_arrival) const;
  Selection select_queue(bool at_random, const CallAllowance& allowance);

  const CachedClock& clock_;
  core::Random& random_;
  const Breaker& breaker_;
  KeyTable& keys_;
  Backlog& backlog_;
  KeyScheduler& scheduler_;
  RecordAdmitter& admitter_;

  std::size_t max_window_bytes_;
  ProbeTimer outage_timer_;
  int open_probe_count_ = 0;
  int open_arrival_probe_count_ = 0;
  std::size_t remaining_sweep_count_ = 0;
  /// The keys that were read after the first probe was due, and that have yet to get an early probe.
  int new_arrival_count_ = 0;
  std::optional<Time> newest_timestamp_;
  Time last_probe_at_{};
};

}  // namespace layby::subscription
