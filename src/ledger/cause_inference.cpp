#include "ledger/cause_inference.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstddef>
#include <string>

namespace layby::ledger {
namespace {

constexpr auto fixed_messages = std::to_array<std::string_view>(
    {"[erased]", "the records before this one were erased", "imported from a dead-letter topic, with no reason given",
     "the handler died each time that it was given this record"});

bool consists_of(std::string_view text, std::string_view alphabet) {
  return !text.empty() && text.find_first_not_of(alphabet) == std::string_view::npos;
}

bool is_status(std::string_view text) {
  return std::ranges::any_of(std::array{"HTTP ", "exit ", "killed by signal "}, [&](std::string_view prefix) {
    return text.starts_with(prefix) && text.size() <= prefix.size() + 3 &&
           consists_of(text.substr(prefix.size()), "0123456789");
  });
}

bool is_timeout(std::string_view text) {
  return std::ranges::any_of(std::array{"no answer within ", "timed out after "}, [&](std::string_view prefix) {
    return text.starts_with(prefix) && consists_of(text.substr(prefix.size()), "0123456789dhms");
  });
}

/// True for a qualified name such as java.io.IOException or com.shop.Declined, and false for one such as anna.Smith.
bool is_class_name(std::string_view text) {
  const auto is_allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '.' || c == '_' || c == '$'; };
  const std::size_t last_dot = text.rfind('.');
  if (!std::ranges::all_of(text, is_allowed)) return false;
  if (text.ends_with("Exception") || text.ends_with("Error")) return true;
  if (last_dot == std::string_view::npos || text.ends_with('.')) return false;
  return text.find('.') != last_dot && std::islower(static_cast<unsigned char>(text.front())) != 0 &&
         std::isupper(static_cast<unsigned char>(text[last_dot + 1])) != 0;
}

}  // namespace

std::optional<Cause> infer_cause(std::string_view reason) {
  const std::string_view prefix = reason.substr(0, reason.find(": "));
  if (is_status(prefix) || is_timeout(prefix) || is_class_name(prefix) ||
      std::ranges::count(fixed_messages, prefix) > 0) {
    return Cause{std::string{prefix}};
  }
  return std::nullopt;
}

}  // namespace layby::ledger
