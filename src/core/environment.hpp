#pragma once

#include <cstdlib>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <unistd.h>

namespace layby::core {

inline std::set<std::string, std::less<>> private_variable_names;

/// Sets a variable that commands do not inherit, unless it is already set. Requires that no other thread is running.
inline void set_private_variable(const char* name, const std::string& value) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe)
  if (std::getenv(name) == nullptr && setenv(name, value.c_str(), 0) == 0) private_variable_names.emplace(name);
}

/// The environment for a user's command. It omits LAYBY_ variables, which can hold tokens and passwords.
inline std::vector<std::string> get_command_environment() {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view text = *variable;
    const std::string_view name = text.substr(0, text.find('='));
    if (!name.starts_with("LAYBY_") && !private_variable_names.contains(name)) variables.emplace_back(text);
  }
  return variables;
}

}  // namespace layby::core
