#pragma once

#include <array>
#include <cstdint>

#include "layby/ledger.hpp"

namespace layby::ops {

/// The numbers of one subscription's keys that parked and were resolved in one interval, by the leader's clock.
struct Bucket {
  /// Each event is counted at every step. The retained buckets cover two hours, 60 hours and 30 days.
  static constexpr std::array<Duration, 3> steps{std::chrono::seconds{10}, std::chrono::minutes{5},
                                                 std::chrono::hours{1}};
  static constexpr int retained_count = 720;

  SubscriptionId subscription{};
  Duration step{};
  Time start{};
  std::uint64_t parked = 0;
  std::uint64_t resolved = 0;

  static Time get_start(Time time, Duration step) { return time - time.time_since_epoch() % step; }
  bool operator==(const Bucket&) const = default;
};

}  // namespace layby::ops
