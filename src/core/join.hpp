#pragma once

#include <string>
#include <string_view>

namespace layby::core {

/// Concatenates the strings in `parts`, with `separator` between each pair.
// std::views::join_with takes over a second to compile for each type of range.
template <class Strings>
std::string join(Strings&& parts, std::string_view separator) {
  std::string text;
  std::string_view prefix;
  for (const auto& part : parts) {
    text.append(prefix).append(part);
    prefix = separator;
  }
  return text;
}

}  // namespace layby::core
