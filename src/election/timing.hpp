#pragma once

#include <algorithm>
#include <chrono>

#include "layby/clock.hpp"

namespace layby::election {

inline constexpr Duration min_lease{100};
/// Also caps the leases that a campaign reads, so that one invalid deadline cannot block a role indefinitely.
inline constexpr Duration max_lease = std::chrono::minutes{10};

/// Derives every interval of a campaign from its lease duration.
struct ElectionTiming {
  Duration lease;

  [[nodiscard]] Duration renew_interval() const { return lease / 3; }
  /// How much earlier than its standbys a leader treats its lease as expired.
  [[nodiscard]] Duration margin() const { return lease / 10; }
  /// Long enough for another member, including a polling client, to acquire the role.
  [[nodiscard]] Duration stagger() const { return std::min(lease / 6, Duration{2'000}); }
  /// The timeout of a claim and of a transaction. Both include connection setup.
  [[nodiscard]] Duration operation_timeout() const { return std::max(lease, Duration{2'000}); }
  /// The delay before the standby of `rank` claims. It only preserves roster order, so it is capped.
  [[nodiscard]] static Duration claim_delay(int rank) { return std::min(rank, 3) * Duration{20}; }
  /// The age at which a standby's registration is removed. A live standby then registers again.
  [[nodiscard]] Duration member_expiry() const { return lease * 60; }
};

}  // namespace layby::election
