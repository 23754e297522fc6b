#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "layby/record.hpp"
#include "layby/role.hpp"

/// The records of the coordination topic. Keys and values are shared with other clients and cannot change, so
/// layby's additions are record headers. Decoders throw FormatError.
namespace layby::election {

struct Key {
  Role role;
  /// The registered member. None in the key of the role's lease.
  std::optional<MemberId> member{};

  bool operator==(const Key&) const = default;
};

struct RegistrationValue {
  MemberId member;
  Time registered_at{};

  bool operator==(const RegistrationValue&) const = default;
};

std::string encode(const Key& key);
std::string encode(const RegistrationValue& value);
std::string encode(const Lease& lease);

Key decode_key(std::string_view bytes);
RegistrationValue decode_registration(std::string_view bytes);
Lease decode_lease(std::string_view bytes);

inline bool is_tombstone(const std::optional<std::string>& value) { return !value || value->empty(); }

/// A request to be the one member that acquires the next epoch. It is valid only if its writer had read the role's
/// latest lease record and latest valid claim, so every reader of the topic selects the same winner.
struct Claim {
  /// The writer had read everything below this offset.
  Offset read_position = 0;
  /// How long the other members wait for the winner's lease.
  Duration duration{};
};

// The caller sets the partition of these records, and the topic unless it is the default.
Record make_registration_record(const Role& role, const MemberId& member, Time now, std::optional<Claim> claim = {});
/// Without `term`, the record starts a new term, whose value is the record's offset.
Record make_lease_record(const Role& role, const Lease& lease, std::optional<Term> term);
Record make_tombstone(const Key& key);

/// A stored record, decoded.
struct DecodedRecord {
  struct Tombstone {};
  struct Registered {
    Time registered_at{};
    std::optional<Claim> claim{};
    /// True if layby wrote it: a live member then registers again after a removal. Other clients may not.
    bool removable = false;
  };
  struct Leased {
    Lease lease;
    std::optional<Term> term{};
  };
  struct Undecodable {
    std::string reason;
  };

  Key key;
  Offset offset = -1;
  std::optional<Time> timestamp{};
  std::variant<Tombstone, Registered, Leased, Undecodable> value{};
};

/// None if the key does not decode, since the record then belongs to no role.
std::optional<DecodedRecord> decode_record(const Record& record);

/// `record` must be newer than all that were folded into `state`. An undecodable value counts as a tombstone.
void fold_record(RoleState& state, const DecodedRecord& record);

}  // namespace layby::election
