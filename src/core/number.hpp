#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace layby::core {

/// Parses and removes a leading decimal number. If there is none or it overflows, returns none and keeps `text`.
template <class Int>
std::optional<Int> consume_number(std::string_view& text) {
  Int number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{}) return std::nullopt;
  text.remove_prefix(end - text.data());
  return number;
}

/// None unless all of `text` is a decimal number in the range of `Int`.
template <class Int>
std::optional<Int> parse_number(std::string_view text) {
  const auto number = consume_number<Int>(text);
  return text.empty() ? number : std::nullopt;
}

}  // namespace layby::core
