#pragma once

#include <cstddef>
#include <deque>
#include <optional>

#include "layby/clock.hpp"

namespace layby::subscription {

/// Decides how many bytes a node may commit at once, so that a produce quota cannot cost it a lease. It does no I/O.
///
/// Kafka accepts a burst of about ten seconds' quota. Beyond it, each write delays the client's next one, including a
/// lease renewal, by the excess divided by the quota. The quota is unknown, but it is at least the rate that the broker
/// accepted in the last ten seconds. So at most one second of that rate is in flight, and nothing while throttled.
class CommitBudget {
 public:
  /// Updates the state to `now`, which must not decrease. `throttle_time` is the backend's.
  void advance(Time now, Duration throttle_time);

  /// The size that a shard should aim for in its next commit.
  [[nodiscard]] std::size_t get_max_commit_bytes() const;
  /// True from the first throttled request until there has been none for a whole quota window.
  [[nodiscard]] bool is_throttled() const;

  [[nodiscard]] bool can_start_commit(std::size_t bytes) const;
  void start_commit(std::size_t bytes);
  void finish_commit(std::size_t bytes);

 private:
  struct Sample {
    Time time;
    std::size_t bytes = 0;
  };

  [[nodiscard]] std::size_t get_max_bytes_in_flight() const;
  [[nodiscard]] bool was_throttled_within(Duration period) const;

  Time now_{};
  Duration throttle_time_{};
  std::optional<Time> last_throttled_at_;
  /// When `throttle_time_` last rose above what is tolerated.
  Time blocked_since_{};
  Time last_started_at_{};
  std::size_t bytes_in_flight_ = 0;
  /// The commits of the last quota window, and the sum of their bytes.
  std::deque<Sample> samples_;
  std::size_t window_bytes_ = 0;
};

}  // namespace layby::subscription
