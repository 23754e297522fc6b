#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace layby::cli {

struct ConfigEntry {
  /// The components of a table header such as [parked.list], and of a dotted key before the last.
  std::vector<std::string> section;
  std::string key;
  std::vector<std::string> values;
  std::size_t line = 0;
};

/// Throws ConfigError, which names the line but never quotes it, since it may contain a password.
std::vector<ConfigEntry> parse_toml(std::string_view text);

}  // namespace layby::cli
