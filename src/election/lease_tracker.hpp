#pragma once

#include <map>
#include <optional>

#include "election/codec.hpp"
#include "layby/role.hpp"

namespace layby::election {

/// The state of one role, folded from the coordination topic. Leases and claims expire relative to their arrival, by
/// the reader's monotonic clock, so no other host's clock matters. It does no I/O and is not thread-safe.
class LeaseTracker {
 public:
  /// A valid claim that no lease has followed yet.
  struct ActiveClaim {
    MemberId member;
    Offset offset = -1;
    Time expires_at{};
  };

  /// `default_lease` is the duration assumed for a lease record that does not decode.
  explicit LeaseTracker(Duration default_lease) : default_lease_(default_lease) {}

  /// Records must be applied in offset order.
  void apply_record(const DecodedRecord& record, Time now);
  /// Every record below `position` has been applied.
  void advance_position(Offset position);

  [[nodiscard]] const RoleState& state() const { return state_; }
  [[nodiscard]] Offset position() const { return position_; }
  [[nodiscard]] const std::optional<ActiveClaim>& active_claim() const { return active_claim_; }
  [[nodiscard]] Time lease_expires_at() const { return lease_expires_at_; }
  /// The token of the latest lease, even after its tombstone.
  [[nodiscard]] FencingToken last_token() const { return last_token_; }
  /// The record timestamp of the latest lease record, if that is a tombstone or does not decode.
  [[nodiscard]] const std::optional<Time>& cleared_at() const { return cleared_at_; }

  /// When both the lease and the active claim have expired.
  [[nodiscard]] Time get_vacancy_time() const;
  /// The member whose lease is live at `now`.
  [[nodiscard]] std::optional<MemberId> find_holder(Time now) const;
  /// The number of members before `member` in the roster, excluding the last holder even if it has resigned.
  [[nodiscard]] int count_members_ahead(const MemberId& member) const;
  /// When the registration of `member` arrived. None unless it is in the roster and removable.
  [[nodiscard]] std::optional<Time> find_registration_time(const MemberId& member) const;

 private:
  void apply_registration(const MemberId& member, const DecodedRecord& record, Time now);
  void apply_lease(const DecodedRecord& record, Time now);

  Duration default_lease_;
  RoleState state_;
  Offset position_ = 0;
  /// Of the latest lease record or valid claim. A new claim is valid only if its writer had read this offset.
  Offset last_transition_offset_ = -1;
  Time lease_expires_at_{};
  std::optional<MemberId> last_holder_;
  FencingToken last_token_;
  std::optional<Time> cleared_at_;
  std::optional<ActiveClaim> active_claim_;
  std::map<MemberId, Time> registration_times_;
};

}  // namespace layby::election
