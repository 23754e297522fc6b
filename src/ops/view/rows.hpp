#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/millis.hpp"
#include "core/number.hpp"
#include "core/sqlite.hpp"
#include "ledger/packing.hpp"
#include "ops/formats/fields.hpp"

// The encoding of the view's rows. The view is rebuilt at every start, so none of this is a stored format.
namespace layby {

BOOST_DESCRIBE_STRUCT(AggregateRef, (), (topic, key, parking))

namespace ops {

using core::to_millis;

/// The `status` column has one bit set: that of a Status, or this.
inline constexpr std::int64_t resolved_bit = 1 << 16;

inline std::int64_t get_status_bit(Status status) { return std::int64_t{1} << static_cast<int>(status); }

/// The value of the last run of digits in `key`: 123 for order-0123. None if there is none, or it is too large.
inline std::optional<std::int64_t> parse_last_number(std::string_view key) {
  constexpr std::string_view digits = "0123456789";
  key = key.substr(0, key.find_last_of(digits) + 1);
  key.remove_prefix(key.find_last_not_of(digits) + 1);
  return core::parse_number<std::int64_t>(key);
}

/// The sort key of listings.
inline Time get_listing_time(const Entry& entry) { return entry.is_open() ? entry.view.failed_at : entry.closed_at; }

template <class T>
T unpack_body(std::string_view body) {
  return ledger::unpack<T>(body, "a row of the view");
}

/// The value in the first column of the first row, if there is one.
template <class T>
std::optional<T> read_first_body(core::sqlite::Rows rows) {
  return rows.step() ? std::optional{unpack_body<T>(rows.get_bytes(0))} : std::nullopt;
}

template <class T>
std::vector<T> read_bodies(core::sqlite::Rows rows) {
  std::vector<T> values;
  while (rows.step()) values.push_back(unpack_body<T>(rows.get_bytes(0)));
  return values;
}

inline std::uint64_t read_count(const core::sqlite::Rows& rows, int column) {
  return static_cast<std::uint64_t>(rows.get_integer(column));
}

/// The service and the subscription in the first two columns.
inline SubscriptionId read_subscription(const core::sqlite::Rows& rows) {
  return {std::string{rows.get_bytes(0)}, std::string{rows.get_bytes(1)}};
}

}  // namespace ops
}  // namespace layby
