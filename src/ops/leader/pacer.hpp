#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "layby/clock.hpp"

namespace layby::ops {

/// A token bucket for a job's rate, which holds at most a quarter of a second's worth. Not thread-safe.
class RateLimiter {
 public:
  /// Returns the number of entries that are due at `now`; without a `rate`, the maximum value.
  std::uint64_t refill(std::optional<std::uint32_t> rate, Time now);
  void consume(std::uint64_t count) { credit_ -= static_cast<double>(count); }
  /// Makes the next entry wait as if `count` more had just been sent.
  void set_debt(double count) { credit_ = -count; }

 private:
  std::optional<Time> refilled_at_;
  std::optional<std::uint32_t> rate_;
  double credit_ = 1;
};

/// Limits the load that one job puts on one subscription. It keeps about as many entries pending as were answered in
/// the last two seconds: enough to keep the service busy, and few enough that a cancellation takes effect soon.
///
/// A node that starts calls all the entries that waited for it at once. So with a rate, the entries that no shard is
/// known to have read are limited to half a second's worth beyond the latency, and are counted against the rate again.
/// Not thread-safe.
class Pacer {
 public:
  static constexpr std::uint64_t min_window = 256;
  static constexpr std::uint64_t max_window = 10'000;

  struct Backlog {
    /// Entries that are sent and not answered.
    std::uint64_t pending_count = 0;
    /// Those of them that no shard is known to have read.
    std::uint64_t unread_count = 0;
  };

  /// Returns the number of entries that may be sent now.
  std::uint64_t get_allowance(std::optional<std::uint32_t> rate, const Backlog& backlog, Time now);
  void record_send() { limiter_.consume(1); }
  /// `latency` is the time from sending an entry to its answer.
  void record_answer(Duration latency);
  /// The median, since entries that waited for an outage to end would dominate a mean.
  [[nodiscard]] Duration get_latency() const;

 private:
  RateLimiter limiter_;
  std::optional<Time> decayed_at_;
  /// Decays with a time constant of two seconds.
  double recent_answer_count_ = 0;
  /// Not yet in `recent_answer_count_`.
  std::uint64_t new_answer_count_ = 0;
  /// True while an entry is due and the window is full.
  bool is_blocked_ = false;
  /// Oldest first.
  std::deque<Duration> latency_samples_;
};

}  // namespace layby::ops
