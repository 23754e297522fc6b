#pragma once

#include "layby/clock.hpp"
#include "layby/role.hpp"

/// The timing rules that every client of the election protocol shares. Sums saturate at the 64-bit limits.
namespace layby {

class LeaseConfig {
 public:
  /// A lease of 30 s, renewed every 10 s, with 5 s between the standbys' challenges.
  LeaseConfig() = default;
  /// Throws ConfigError unless all are positive and the renewal comes before the lease's end.
  LeaseConfig(Duration duration, Duration renew_interval, Duration challenge_stagger);

  [[nodiscard]] Duration duration() const { return duration_; }
  [[nodiscard]] Duration renew_interval() const { return renew_interval_; }
  [[nodiscard]] Duration challenge_stagger() const { return challenge_stagger_; }

  /// True if `duration` is at least three times `renew_interval`.
  [[nodiscard]] bool renews_with_margin() const { return renew_interval_ <= duration_ / 3; }
  /// How long the standby of `rank` waits before it challenges for a vacant role.
  [[nodiscard]] Duration challenge_delay(int rank) const;
  /// A lease that starts at `now`.
  [[nodiscard]] Lease grant(const MemberId& member, FencingToken token, Time now) const;

  bool operator==(const LeaseConfig&) const = default;

 private:
  Duration duration_{30'000};
  Duration renew_interval_{10'000};
  Duration challenge_stagger_{5'000};
};

/// The instants of one lease.
class LeaseTiming {
 public:
  LeaseTiming(const Lease& lease, const LeaseConfig& config)
      : granted_at_(lease.granted_at), deadline_(lease.deadline), config_(config) {}

  [[nodiscard]] bool live_at(Time now) const { return now < deadline_; }
  [[nodiscard]] Duration remaining_at(Time now) const;
  [[nodiscard]] Time renew_at() const;
  [[nodiscard]] bool renew_due_at(Time now) const { return now >= renew_at(); }
  [[nodiscard]] Time challenge_at(int rank) const;

 private:
  Time granted_at_;
  Time deadline_;
  LeaseConfig config_;
};

/// A member's next step.
struct Decision {
  enum class Action { not_registered, hold, challenge, wait };

  Action action = Action::not_registered;
  /// When a member that waits may challenge.
  Time wait_until{};

  bool operator==(const Decision&) const = default;
};

struct Succession {
  /// The holder of a live lease holds. Another registered member challenges rank × stagger after the lease's
  /// deadline or, if there is no lease, after its own registration.
  static Decision evaluate(const RoleState& state, const MemberId& member, const LeaseConfig& config, Time now);
};

}  // namespace layby
