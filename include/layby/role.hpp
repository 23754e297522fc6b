#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "layby/clock.hpp"
#include "layby/names.hpp"
#include "layby/record.hpp"

namespace layby {

/// The unit of leadership. Its name is used unchanged as a Kafka transactional id.
class Role {
 public:
  /// Throws ConfigError unless the name is 1 to 249 bytes of UTF-8.
  explicit Role(std::string name);

  [[nodiscard]] const std::string& str() const { return name_; }
  auto operator<=>(const Role&) const = default;

 private:
  std::string name_;
};

/// Identifies one candidate for a role.
class MemberId {
 public:
  /// Throws ConfigError unless the name is 1 to 249 bytes of UTF-8.
  explicit MemberId(std::string name);

  /// The host's name, the process id and a random suffix.
  static MemberId unique();

  [[nodiscard]] const std::string& str() const { return name_; }
  auto operator<=>(const MemberId&) const = default;

 private:
  std::string name_;
};

/// The broker's producer id and epoch for a role. A later token can sort lower, so order leaders by their Term.
class FencingToken {
 public:
  /// No epoch: (-1, -1), which sorts lowest.
  FencingToken() = default;
  /// Throws ConfigError if either is negative.
  FencingToken(std::int64_t producer_id, std::int16_t producer_epoch);

  /// Parses the format of `str`, such as 4242:7. Throws ConfigError.
  static FencingToken parse(std::string_view text);

  [[nodiscard]] std::int64_t producer_id() const { return producer_id_; }
  [[nodiscard]] std::int16_t producer_epoch() const { return producer_epoch_; }
  [[nodiscard]] std::string str() const;
  auto operator<=>(const FencingToken&) const = default;

 private:
  std::int64_t producer_id_ = -1;
  std::int16_t producer_epoch_ = -1;
};

struct Registration {
  MemberId member;
  Time registered_at{};
  Offset offset = -1;

  bool operator==(const Registration&) const = default;
};

/// A time-limited grant of a role. The times are by the holder's clock.
struct Lease {
  MemberId member;
  FencingToken token{};
  Time granted_at{};
  Time deadline{};

  bool operator==(const Lease&) const = default;
};

/// The state of one role in the coordination topic.
struct RoleState {
  /// The registered members, in registration order.
  std::vector<Registration> roster{};
  /// The latest lease, live or not. None after a resignation.
  std::optional<Lease> lease{};
  /// The lease's term. None if the holder is a client that writes no terms.
  std::optional<Term> term{};

  /// Folds records of the coordination topic, given in any order. Those of other roles, and those whose key does not
  /// decode, are ignored. Throws FormatError if the latest value of one of this role's keys does not decode.
  static RoleState fold(const Role& role, std::span<const Record> records);

  /// The member's entry in the roster, or null.
  [[nodiscard]] const Registration* find(const MemberId& member) const;
  /// 0 for the holder, and otherwise the index in `standbys`. None if not registered.
  [[nodiscard]] std::optional<int> rank(const MemberId& member) const;
  /// The roster without the holder.
  [[nodiscard]] std::vector<Registration> standbys() const;

  bool operator==(const RoleState&) const = default;
};

}  // namespace layby
