#include "ops/causes/detail_pattern.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstddef>
#include <vector>

#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>

#include "core/join.hpp"

namespace layby::ops {
namespace {

constexpr std::size_t npos = std::string_view::npos;
constexpr std::string_view whitespace = " \t\r\n";

/// The JSON fields that describe an error, or contain those that do.
constexpr auto error_fields = std::to_array<std::string_view>(
    {"code",      "description",  "detail", "details",   "error", "error_code", "error_description",
     "errorCode", "errorMessage", "errors", "errorType", "field", "issues",     "loc",
     "message",   "msg",          "reason", "title",     "type",  "violations"});

/// A quoted text after one of these is the name of a schema element, not a value.
constexpr auto schema_words = std::to_array<std::string_view>(
    {"attribute ", "column ", "constraint ", "field ", "KeyError: ", "property ", "relation ", "table "});

bool is_alphanumeric_at(std::string_view text, std::size_t index) {
  return index < text.size() && std::isalnum(static_cast<unsigned char>(text[index])) != 0;
}

/// The length of the quotation that starts `text`, with both quotes. That of `text` if it is unterminated.
std::size_t get_quotation_length(std::string_view text) {
  for (std::size_t index = 1; index < text.size(); ++index) {
    if (text[index] == '\\') {
      ++index;
    } else if (text[index] == text.front() && !is_alphanumeric_at(text, index + 1)) {
      return index + 1;
    }
  }
  return text.size();
}

/// The same for the brackets that start `text`, which may nest.
std::size_t get_bracket_length(std::string_view text) {
  int depth = 0;
  for (std::size_t index = 0; index < text.size(); ++index) {
    const char c = text[index];
    if (c == '"') index += get_quotation_length(text.substr(index)) - 1;
    if (c == '(' || c == '[' || c == '{') ++depth;
    if ((c == ')' || c == ']' || c == '}') && --depth == 0) return index + 1;
  }
  return text.size();
}

/// Appends the pattern of the token that starts `text`, and returns the token's length.
std::size_t append_token(std::string& pattern, std::string_view text) {
  const char first = text.front();
  if (first == '"' || first == '\'' || first == '`') {
    const std::size_t length = get_quotation_length(text);
    const bool is_name =
        std::ranges::any_of(schema_words, [&](auto word) { return boost::algorithm::iends_with(pattern, word); });
    pattern += is_name ? std::string{text.substr(0, length)} : std::string{first, '#', first};
    return length;
  }
  if (const std::size_t kind = std::string_view{"([{"}.find(first); kind != npos) {
    pattern += {first, '#', std::string_view{")]}"}[kind]};
    return get_bracket_length(text);
  }
  const std::string_view word = text.substr(0, std::max<std::size_t>(text.find_first_of(" \t\r\n\"`([{=,;:"), 1));
  const bool is_value = word.contains('@') || (pattern.ends_with('=') && is_alphanumeric_at(word, 0));
  pattern += is_value ? "#" : word;
  return word.size();
}

std::string mask_values(std::string_view text) {
  std::string pattern;
  while (!text.empty()) text.remove_prefix(append_token(pattern, text));
  return pattern;
}

/// Scans tokens, because a parser would reject a truncated body.
std::string describe_json_error(std::string_view json) {
  std::vector<std::string> descriptions;
  bool is_selected = true;
  while (!json.empty()) {
    const char first = json.front();
    std::size_t length = 1;
    if (first == '"') {
      length = get_quotation_length(json);
      const std::string_view content = json.substr(1, length - std::min<std::size_t>(length, 2));
      const std::size_t next = json.find_first_not_of(whitespace, length);
      if (next != npos && json[next] == ':') {
        is_selected = std::ranges::count(error_fields, content) > 0;
      } else if (is_selected && next != npos) {
        descriptions.push_back(mask_values(boost::algorithm::replace_all_copy(std::string{content}, "\\\"", "\"")));
      }
    } else if ((first == '{' || first == '[') && !is_selected) {
      length = get_bracket_length(json);
    } else if (first == '}' && !descriptions.empty()) {
      break;
    }
    json.remove_prefix(length);
  }
  return descriptions.empty() ? "{#}" : core::join(descriptions, " ");
}

}  // namespace

std::string generalize_detail(std::string_view detail) {
  if (detail.starts_with('{') || detail.starts_with("[{")) return describe_json_error(detail);
  // PostgreSQL quotes the row after DETAIL.
  std::string text = boost::algorithm::trim_copy(std::string{detail.substr(0, detail.find("\nDETAIL:"))});
  // A Python traceback ends with the exception, and its start may be cut at any byte.
  if (text.contains("\n  File \"")) text.erase(0, text.rfind('\n') + 1);
  return mask_values(text);
}

}  // namespace layby::ops
