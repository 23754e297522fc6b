#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include "core/number.hpp"
#include "layby/clock.hpp"

namespace layby::election {

/// Parses a non-negative decimal number. A leading + and leading zeros are accepted, as in other clients.
template <class Int>
std::optional<Int> parse_non_negative(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  return text.starts_with('-') ? std::nullopt : core::parse_number<Int>(text);
}

/// Parses two such numbers, separated by a colon.
template <class First, class Second>
std::optional<std::pair<First, Second>> parse_number_pair(std::string_view text) {
  const auto colon = text.find(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const auto first = parse_non_negative<First>(text.substr(0, colon));
  const auto second = parse_non_negative<Second>(text.substr(colon + 1));
  if (!first || !second) return std::nullopt;
  return std::pair{*first, *second};
}

// Times in records are untrusted, so arithmetic on them must not overflow.

/// `delay` must not be negative.
inline Time add_saturating(Time time, Duration delay) {
  return time > Time::max() - delay ? Time::max() : time + delay;
}

/// Zero if `to` is not later than `from`.
inline Duration subtract_saturating(Time to, Time from) {
  if (to <= from) return {};
  return from < Time{} && to > from + Duration::max() ? Duration::max() : to - from;
}

}  // namespace layby::election
