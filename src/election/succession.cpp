#include "layby/succession.hpp"

#include <algorithm>
#include <format>

#include "election/numbers.hpp"
#include "layby/error.hpp"

namespace layby {

using election::add_saturating;

LeaseConfig::LeaseConfig(Duration duration, Duration renew_interval, Duration challenge_stagger)
    : duration_(duration), renew_interval_(renew_interval), challenge_stagger_(challenge_stagger) {
  if (renew_interval <= Duration{} || challenge_stagger <= Duration{} || renew_interval >= duration) {
    throw ConfigError(std::format(
        "invalid lease configuration: duration={}ms, renew_interval={}ms, challenge_stagger={}ms; all must be "
        "positive, and renew_interval less than duration",
        duration.count(), renew_interval.count(), challenge_stagger.count()));
  }
}

Duration LeaseConfig::challenge_delay(int rank) const {
  if (rank <= 0) return {};
  return challenge_stagger_ > Duration::max() / rank ? Duration::max() : challenge_stagger_ * rank;
}

Lease LeaseConfig::grant(const MemberId& member, FencingToken token, Time now) const {
  return {member, token, now, add_saturating(now, duration_)};
}

Duration LeaseTiming::remaining_at(Time now) const { return election::subtract_saturating(deadline_, now); }

Time LeaseTiming::renew_at() const {
  return std::min(add_saturating(granted_at_, config_.renew_interval()), deadline_);
}

Time LeaseTiming::challenge_at(int rank) const { return add_saturating(deadline_, config_.challenge_delay(rank)); }

Decision Succession::evaluate(const RoleState& state, const MemberId& member, const LeaseConfig& config, Time now) {
  using enum Decision::Action;
  const auto rank = state.rank(member);
  if (!rank) return {not_registered};
  if (state.lease && state.lease->member == member && now < state.lease->deadline) return {hold};

  const Time anchor = state.lease ? state.lease->deadline : state.find(member)->registered_at;
  const Time challenge_at = add_saturating(anchor, config.challenge_delay(*rank));
  return now >= challenge_at ? Decision{challenge} : Decision{wait, challenge_at};
}

}  // namespace layby
