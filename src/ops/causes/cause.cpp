#include "ops/causes/cause.hpp"

#include <algorithm>
#include <array>
#include <format>
#include <optional>
#include <utility>

#include <boost/algorithm/string/predicate.hpp>
#include <xxhash.h>

#include "core/text.hpp"
#include "ledger/cause_inference.hpp"
#include "ledger/redaction.hpp"
#include "ops/causes/detail_pattern.hpp"

namespace layby::ops {
namespace {

constexpr std::size_t max_cause_bytes = 240;
constexpr std::size_t suffix_bytes = 140;
constexpr std::string_view separators = "-_.:/,@";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_hex_letter(char c) { return (c >= 'a' && c <= 'f') || (c >= 'A' && c <= 'F'); }
bool is_alphanumeric(char c) { return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_separator(char c) { return separators.contains(c); }

template <class Predicate>
std::string_view consume_while(std::string_view& text, Predicate predicate) {
  const std::string_view prefix = text.substr(0, std::ranges::find_if_not(text, predicate) - text.begin());
  text.remove_prefix(prefix.size());
  return prefix;
}

/// A group of a UUID, or a short hash, can have no digit by chance.
bool is_id(std::string_view part, bool in_uuid) {
  return std::ranges::any_of(part, is_digit) ||
         (std::ranges::all_of(part, is_hex_letter) && (in_uuid || part.size() >= 8));
}

/// True if `word`, which follows `preceding`, is a status, an exit code or a signal number.
bool is_status_code(std::string_view preceding, std::string_view word) {
  const std::string_view digits = consume_while(word, is_digit);
  if (digits.empty() || digits.size() > 3 || !std::ranges::all_of(word, is_separator)) return false;
  return std::ranges::any_of(std::array{"HTTP ", "exit ", "signal "},
                             [&](std::string_view label) { return boost::algorithm::iends_with(preceding, label); });
}

/// Replaces the entry's own key with #. `get_cause_pattern` already does so for the part of a key that has a digit.
std::string mask_key(std::string_view text, const std::optional<std::string>& key) {
  constexpr std::size_t min_key_bytes = 3;
  if (!key || key->size() < min_key_bytes || std::ranges::any_of(*key, is_digit)) return std::string{text};
  return ledger::replace_word(text, *key, "#");
}

CauseGroup make_group(std::string_view text) {
  std::string pattern = get_cause_pattern(text);
  std::string id = get_cause_id(pattern);
  return {std::move(pattern), std::move(id)};
}

/// Appends a word such as order-17 or 10.0.0.1:80, with one # for each run of ids in it.
void append_word(std::string& pattern, std::string_view word) {
  if (is_status_code(pattern, word)) {
    pattern.append(word);
    return;
  }
  const bool in_uuid = std::ranges::count(word, '-') >= 4;
  const std::size_t start = pattern.size();
  while (!word.empty()) {
    const std::string_view separator = consume_while(word, is_separator);
    const std::string_view part = consume_while(word, is_alphanumeric);
    if (part.empty() || !is_id(part, in_uuid)) {
      pattern.append(separator).append(part);
    } else if (pattern.size() == start) {
      pattern.append(separator == "-" ? "" : separator).push_back('#');
    } else if (pattern.back() != '#') {
      pattern.append(separator).push_back('#');
    }
  }
}

}  // namespace

std::string get_cause_pattern(std::string_view reason) {
  const auto is_space = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  std::string cause;
  while (!reason.empty()) {
    if (!consume_while(reason, is_space).empty()) {
      if (!cause.empty() && !reason.empty()) cause.push_back(' ');
    } else if (const auto word = consume_while(reason, [](char c) { return is_alphanumeric(c) || is_separator(c); });
               !word.empty()) {
      append_word(cause, word);
    } else {
      cause.push_back(reason.front());
      reason.remove_prefix(1);
    }
  }
  if (cause.size() <= max_cause_bytes) return core::truncate_utf8(cause, max_cause_bytes);
  // Some handlers name the error first, and some after a long trace.
  std::string_view end = std::string_view{cause}.substr(cause.size() - suffix_bytes);
  consume_while(end, [](char byte) { return (byte & 0xc0) == 0x80; });
  return core::truncate_utf8(cause, max_cause_bytes - suffix_bytes) + core::truncate_utf8(end, suffix_bytes);
}

std::string get_cause_id(std::string_view cause) {
  return std::format("{:08x}", XXH3_64bits(cause.data(), cause.size()) >> 32);
}

CauseGroup get_cause_group(const ParkedView& view, Visibility visibility) {
  const Cause cause = resolve_cause(view.reason, view.cause);
  if (cause.named) return make_group(mask_key(cause.text, view.ref.key));
  if (visibility == Visibility::causes) return make_group(cause.text);

  std::string_view detail = view.reason;
  const bool has_cause = view.cause || ledger::infer_cause(view.reason);
  if (has_cause && detail.starts_with(cause.text)) detail.remove_prefix(cause.text.size());
  if (detail.starts_with(": ")) detail.remove_prefix(2);
  if (detail.empty()) {
    // The id of the cause itself also selects its entries that have a detail.
    std::string pattern = get_cause_pattern(cause.text);
    std::string id = get_cause_id(pattern + ":");
    return {std::move(pattern), std::move(id)};
  }
  const std::string pattern = generalize_detail(mask_key(detail, view.ref.key));
  return make_group(has_cause ? cause.text + ": " + pattern : pattern);
}

}  // namespace layby::ops
