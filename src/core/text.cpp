#include "core/text.hpp"

#include <format>
#include <iterator>

#include <boost/algorithm/hex.hpp>
#include <boost/nowide/utf/convert.hpp>
#include <openssl/evp.h>

namespace layby::core {
namespace {

namespace utf = boost::nowide::utf;

bool is_valid_code_point(utf::code_point code_point) {
  return code_point != utf::illegal && code_point != utf::incomplete;
}

// Includes the bidirectional controls and line separators, with which text can be spoofed.
bool is_control(utf::code_point code_point) {
  return code_point < 0x20 || (code_point >= 0x7f && code_point < 0xa0) ||
         (code_point >= 0x2028 && code_point <= 0x202e) || (code_point >= 0x2066 && code_point <= 0x2069);
}

const unsigned char* as_unsigned_bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

}  // namespace

bool is_utf8(std::string_view bytes) {
  for (auto position = bytes.begin(); position != bytes.end();) {
    if (!is_valid_code_point(utf::utf_traits<char>::decode(position, bytes.end()))) return false;
  }
  return true;
}

std::string truncate_utf8(std::string_view bytes, std::size_t max_bytes) {
  constexpr std::string_view ellipsis = "…";
  const std::string_view start = bytes.substr(0, max_bytes);
  std::string text = utf::convert_string<char>(start.data(), start.data() + start.size());
  if (bytes.size() <= max_bytes && text.size() <= max_bytes) return text;
  if (max_bytes < ellipsis.size()) return {};
  std::size_t length = max_bytes - ellipsis.size();
  while (length > 0 && utf::utf_traits<char>::is_trail(text[length])) --length;
  text.resize(length);
  return text.append(ellipsis);
}

std::string escape_control_chars(std::string_view bytes) {
  std::string text;
  for (auto position = bytes.begin(); position != bytes.end();) {
    const auto start = position;
    const utf::code_point code_point = utf::utf_traits<char>::decode(position, bytes.end());
    if (is_valid_code_point(code_point) && !is_control(code_point)) {
      text.append(start, position);
    } else if (code_point == '\n') {
      text += "\\n";
    } else {
      position = start + 1;
      std::format_to(std::back_inserter(text), "\\x{:02x}", static_cast<unsigned char>(*start));
    }
  }
  return text;
}

std::string to_hex(std::string_view bytes) {
  std::string text;
  boost::algorithm::hex_lower(bytes.begin(), bytes.end(), std::back_inserter(text));
  return text;
}

std::optional<std::string> from_hex(std::string_view text) {
  try {
    return boost::algorithm::unhex(std::string{text});
  } catch (const boost::algorithm::hex_decode_error&) {
    return std::nullopt;
  }
}

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), as_unsigned_bytes(bytes),
                  static_cast<int>(bytes.size()));
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  std::string bytes(text.size() / 4 * 3, '\0');
  if (text.size() % 4 != 0 || EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()), as_unsigned_bytes(text),
                                              static_cast<int>(text.size())) < 0) {
    return std::nullopt;
  }
  bytes.resize(bytes.size() - (text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0));
  // OpenSSL accepts misplaced spaces and padding.
  if (to_base64(bytes) != text) return std::nullopt;
  return bytes;
}

}  // namespace layby::core
