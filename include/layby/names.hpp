#pragma once

#include <string>
#include <string_view>

namespace layby {

inline constexpr std::string_view default_prefix = "layby";
inline constexpr std::string_view default_coordination_topic = "__coordination_state";

/// The topic and role names of one installation. All of its processes must use the same values.
struct Names {
  /// The prefix, followed by a dot, of each topic and role that layby creates: 1 to 100 letters, digits, '.', '_' and
  /// '-'. If it is not the default, the application's roles must have it too.
  std::string prefix{default_prefix};
  /// The topic of member registrations and leader leases.
  std::string coordination_topic{default_coordination_topic};

  bool operator==(const Names&) const = default;
};

}  // namespace layby
