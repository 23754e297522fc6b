#include "core/key_text.hpp"

#include <charconv>
#include <cstdint>
#include <iterator>
#include <system_error>

#include <boost/algorithm/string/replace.hpp>
#include <boost/nowide/utf/utf.hpp>

#include "core/ids.hpp"
#include "core/text.hpp"

namespace layby::core {
namespace {

namespace utf = boost::nowide::utf;

constexpr std::size_t max_whole_key_bytes = 1024;
constexpr std::size_t digest_bytes = 6;
constexpr std::string_view empty_key = "(empty)";

/// The unshortened form of the key's first `max_whole_key_bytes`.
std::string encode_prefix(std::string_view key) {
  if (key.empty()) return std::string{empty_key};
  std::string_view prefix = key.substr(0, max_whole_key_bytes);
  // Truncation can split a character of up to four bytes.
  while (key.size() > max_whole_key_bytes && prefix.size() > max_whole_key_bytes - 3 && !is_utf8(prefix)) {
    prefix.remove_suffix(1);
  }
  if (!is_utf8(prefix)) return "0x" + to_hex(prefix);

  std::string text{prefix};
  if (escape_control_chars(text) == text && !text.starts_with(' ') && !text.ends_with(' ')) return text;
  text = escape_control_chars(boost::algorithm::replace_all_copy(text, "\\", "\\\\"));
  if (text.starts_with(' ')) text.replace(0, 1, "\\x20");
  if (text.ends_with(' ')) text.replace(text.size() - 1, 1, "\\x20");
  return text;
}

std::string shorten_key(std::string_view prefix, std::string_view key) {
  return truncate_utf8(prefix, max_key_text_bytes - 2 * digest_bytes) +
         to_hex(compute_sha256(key).substr(0, digest_bytes));
}

/// Appends what the escape at the start of `text` encodes, and returns its length. Returns 0 if there is none.
std::size_t decode_escape(std::string_view text, std::string& key) {
  if (text.size() < 2 || text.front() != '\\') return 0;
  if (const std::size_t index = std::string_view{"\\nrt"}.find(text[1]); index != std::string_view::npos) {
    key += std::string_view{"\\\n\r\t"}[index];
    return 2;
  }
  if (const auto byte = text[1] == 'x' && text.size() >= 4 ? from_hex(text.substr(2, 2)) : std::nullopt) {
    key += *byte;
    return 4;
  }
  // The console writes invisible characters as \u{202E}.
  const std::size_t end = text.find('}');
  if (!text.starts_with("\\u{") || end == std::string_view::npos) return 0;
  std::uint32_t code_point = 0;
  const auto [parsed_end, error] = std::from_chars(text.data() + 3, text.data() + end, code_point, 16);
  if (error != std::errc{} || parsed_end != text.data() + end || !utf::is_valid_codepoint(code_point)) return 0;
  utf::utf_traits<char>::encode(code_point, std::back_inserter(key));
  return end + 1;
}

}  // namespace

std::string format_key(std::string_view key) {
  std::string prefix = encode_prefix(key);
  return prefix.size() <= max_key_text_bytes ? prefix : shorten_key(prefix, key);
}

std::string format_whole_key(std::string_view key) {
  return key.size() <= max_whole_key_bytes ? encode_prefix(key) : format_key(key);
}

std::optional<std::string> get_shortened_key(std::string_view key) {
  // No byte takes more than four characters.
  if (4 * key.size() <= max_key_text_bytes) return std::nullopt;
  const std::string prefix = encode_prefix(key);
  return prefix.size() <= max_key_text_bytes ? std::nullopt : std::optional{shorten_key(prefix, key)};
}

std::optional<std::string> parse_key(std::string_view text) {
  if (text == empty_key) return "";
  if (auto bytes = text.starts_with("0x") ? from_hex(text.substr(2)) : std::nullopt; bytes && !is_utf8(*bytes)) {
    return bytes;
  }
  std::string key;
  for (std::size_t index = 0; index < text.size();) {
    const std::size_t length = decode_escape(text.substr(index), key);
    if (length == 0) key += text[index];
    index += length == 0 ? 1 : length;
  }
  return key == text ? std::nullopt : std::optional{key};
}

}  // namespace layby::core
