#pragma once

#include <chrono>

#include "core/backoff.hpp"
#include "layby/clock.hpp"

namespace layby::subscription {

/// The schedule of probes. The Prober has one for outages, and the CallBudget one for hanging calls. A newly read key
/// is tried within a second; otherwise the interval grows to 15 s.
class ProbeTimer {
 public:
  ProbeTimer() = default;

  /// The first probe waits for the shards to read the keys that it is chosen from.
  void start(Time now) { *this = ProbeTimer{now + first_interval}; }
  /// Makes the next probe due at once.
  void reset() { *this = ProbeTimer{Time{}}; }

  void record_probe(Time now) {
    last_probe_at_ = now;
    ++probe_count_;
  }

  [[nodiscard]] int get_probe_count() const { return probe_count_; }
  [[nodiscard]] Time get_last_probe_time() const { return last_probe_at_; }
  /// Keys that are read before this time were already waiting, and are no new arrivals.
  [[nodiscard]] Time get_first_probe_time() const { return first_probe_at_; }

  [[nodiscard]] Time get_due_time(bool new_arrival) const {
    if (probe_count_ == 0) return first_probe_at_;
    return last_probe_at_ + (new_arrival ? core::compute_backoff(first_interval, max_arrival_interval, probe_count_ - 1)
                                         : core::compute_backoff(first_interval, max_interval, probe_count_));
  }

  /// The earliest due time after `now`, or Time::max().
  [[nodiscard]] Time get_next_due_time(Time now) const {
    for (const bool new_arrival : {true, false}) {
      if (const Time due = get_due_time(new_arrival); due > now) return due;
    }
    return Time::max();
  }

 private:
  static constexpr Duration first_interval{50};
  static constexpr Duration max_arrival_interval{750};
  static constexpr Duration max_interval = std::chrono::seconds{15};

  explicit ProbeTimer(Time get_first_probe_time) : first_probe_at_(get_first_probe_time) {}

  Time first_probe_at_{};
  Time last_probe_at_{};
  int probe_count_ = 0;
};

}  // namespace layby::subscription
