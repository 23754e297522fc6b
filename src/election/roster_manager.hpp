#pragma once

#include <utility>
#include <vector>

#include "election/lease_tracker.hpp"

namespace layby::election {

/// Tracks one member's own registration and, while it leads, selects the registrations of other members to remove.
/// It does no I/O and is not thread-safe.
class RosterManager {
 public:
  RosterManager(Role role, MemberId member, Duration member_expiry)
      : role_(std::move(role)), member_(std::move(member)), member_expiry_(member_expiry) {}

  void on_registered(Offset offset);
  void on_deregistered() { status_ = Status::unregistered; }
  /// Forces a new registration, which moves the member to the end of the roster.
  void invalidate_registration() { status_ = Status::unknown; }
  /// `offset` is that of the last tombstone from `collect_removals`.
  void on_removals_stored(Offset offset) { removal_offset_ = offset; }
  /// Discards the offsets of a topic that is about to be read again.
  void reset_offsets() { registration_offset_ = removal_offset_ = -1; }

  [[nodiscard]] bool may_be_registered() const { return status_ != Status::unregistered; }
  /// True until this process has registered, even if the member id is in the roster, and after it was removed.
  [[nodiscard]] bool needs_registration(const LeaseTracker& tracker) const;

  /// Called when the member claims. The expired holder and the members ahead of it did not, so they are removed.
  void record_unresponsive_members(const RoleState& state);
  /// Tombstones for the unresponsive members and the expired registrations.
  std::vector<Record> collect_removals(const LeaseTracker& tracker, Time now);

 private:
  enum class Status { unregistered, unknown, registered };

  Role role_;
  MemberId member_;
  Duration member_expiry_;
  Status status_ = Status::unregistered;
  Offset registration_offset_ = -1;
  std::vector<Registration> unresponsive_;
  Offset removal_offset_ = -1;
};

}  // namespace layby::election
