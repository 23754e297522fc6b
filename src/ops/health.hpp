#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace layby::ops {

/// A snapshot of a replica's health.
struct Health {
  /// True once its view includes all that was published before it started.
  bool loaded = false;
  std::string member{};
  std::optional<std::string> leader{};
  /// Why the view may be out of date.
  std::optional<std::string> error{};
  /// Why ops's own topics can lose acknowledged writes.
  std::optional<std::string> durability_problem{};
  /// The number of its leaderships that an error or an expired lease has ended.
  std::uint64_t lost_leadership_count = 0;
};

}  // namespace layby::ops
