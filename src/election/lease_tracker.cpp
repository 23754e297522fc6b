#include "election/lease_tracker.hpp"

#include <algorithm>

#include "election/numbers.hpp"
#include "election/timing.hpp"

namespace layby::election {

void LeaseTracker::apply_record(const DecodedRecord& record, Time now) {
  fold_record(state_, record);
  advance_position(record.offset + 1);
  if (record.key.member) {
    apply_registration(*record.key.member, record, now);
  } else {
    apply_lease(record, now);
  }
}

void LeaseTracker::advance_position(Offset position) { position_ = std::max(position_, position); }

void LeaseTracker::apply_registration(const MemberId& member, const DecodedRecord& record, Time now) {
  const auto* registered = std::get_if<DecodedRecord::Registered>(&record.value);
  if (registered != nullptr && registered->removable) {
    registration_times_[member] = now;
  } else {
    registration_times_.erase(member);
  }

  if (registered == nullptr || !registered->claim) {
    // A claimant releases its claim by registering without one, or by deregistering.
    if (active_claim_ && active_claim_->member == member) active_claim_.reset();
  } else if (registered->claim->read_position > last_transition_offset_) {
    last_transition_offset_ = record.offset;
    active_claim_ = ActiveClaim{member, record.offset, now + std::min(registered->claim->duration, max_lease)};
  }
}

void LeaseTracker::apply_lease(const DecodedRecord& record, Time now) {
  last_transition_offset_ = record.offset;
  active_claim_.reset();
  lease_expires_at_ = now;
  cleared_at_ = state_.lease ? std::nullopt : record.timestamp;
  if (state_.lease) {
    last_holder_ = state_.lease->member;
    last_token_ = state_.lease->token;
    lease_expires_at_ += std::min(subtract_saturating(state_.lease->deadline, state_.lease->granted_at), max_lease);
  } else if (std::holds_alternative<DecodedRecord::Undecodable>(record.value)) {
    // A client with a newer format may hold the role.
    lease_expires_at_ += default_lease_;
  }
}

Time LeaseTracker::get_vacancy_time() const {
  return active_claim_ ? std::max(lease_expires_at_, active_claim_->expires_at) : lease_expires_at_;
}

std::optional<MemberId> LeaseTracker::find_holder(Time now) const {
  return state_.lease && now < lease_expires_at_ ? last_holder_ : std::nullopt;
}

int LeaseTracker::count_members_ahead(const MemberId& member) const {
  const auto& roster = state_.roster;
  const auto is_standby = [this](const Registration& registration) { return registration.member != last_holder_; };
  return static_cast<int>(
      std::count_if(roster.begin(), std::ranges::find(roster, member, &Registration::member), is_standby));
}

std::optional<Time> LeaseTracker::find_registration_time(const MemberId& member) const {
  const auto entry = registration_times_.find(member);
  return entry == registration_times_.end() ? std::nullopt : std::optional{entry->second};
}

}  // namespace layby::election
