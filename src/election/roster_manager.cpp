#include "election/roster_manager.hpp"

#include <algorithm>
#include <cstddef>

namespace layby::election {
namespace {

/// Bounds one append, which can delay a renewal.
constexpr std::size_t max_removal_count = 1'000;

}  // namespace

void RosterManager::on_registered(Offset offset) {
  status_ = Status::registered;
  registration_offset_ = offset;
}

bool RosterManager::needs_registration(const LeaseTracker& tracker) const {
  if (status_ != Status::registered) return true;
  return tracker.position() > registration_offset_ && tracker.state().find(member_) == nullptr;
}

void RosterManager::record_unresponsive_members(const RoleState& state) {
  unresponsive_.assign(state.roster.begin(), std::ranges::find(state.roster, member_, &Registration::member));
  if (const auto* holder = state.lease ? state.find(state.lease->member) : nullptr) unresponsive_.push_back(*holder);
}

std::vector<Record> RosterManager::collect_removals(const LeaseTracker& tracker, Time now) {
  std::vector<Record> tombstones;
  // The roster lists the removed members until their tombstones are read back.
  if (tracker.position() <= removal_offset_) return tombstones;
  for (const Registration& registration : tracker.state().roster) {
    const auto registered_at = tracker.find_registration_time(registration.member);
    if (registration.member == member_ || !registered_at) continue;
    if (std::ranges::contains(unresponsive_, registration) || now - *registered_at >= member_expiry_) {
      tombstones.push_back(make_tombstone({role_, registration.member}));
      if (tombstones.size() == max_removal_count) return tombstones;
    }
  }
  unresponsive_.clear();
  return tombstones;
}

}  // namespace layby::election
