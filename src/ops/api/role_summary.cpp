#include "ops/api/role_summary.hpp"

#include "core/time.hpp"

namespace layby::ops {
namespace {

/// A coordination record can contain any time. One outside 1970 to 9999 is formatted as Unix milliseconds.
responses::Timestamp format_lease_time(Time time) {
  constexpr Time year_10000{Duration{253'402'300'800'000}};
  return time >= Time{} && time < year_10000 ? core::format_time(time)
                                             : std::to_string(time.time_since_epoch().count());
}

}  // namespace

responses::RoleSummary make_role_summary(const Role& role, const RoleState& state, Time now) {
  responses::RoleSummary summary{.role = role.str()};
  if (state.term) summary.term = state.term->value;
  if (const auto& lease = state.lease) {
    summary.holder = lease->member.str();
    summary.token = lease->token.str();
    summary.lease = responses::LeaseSummary{.live = now < lease->deadline,
                                            .granted_at = format_lease_time(lease->granted_at),
                                            .deadline = format_lease_time(lease->deadline)};
  }
  for (const Registration& standby : state.standbys()) summary.standbys.push_back(standby.member.str());
  return summary;
}

}  // namespace layby::ops
