#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

/// The printed form of a record's key, which every command that takes a key accepts. A `key` here is an entry key: one
/// over 1,024 bytes must have gone through ledger::entry_key.
namespace layby::core {

inline constexpr std::size_t max_key_text_bytes = 100;

/// Text as it is; text with control characters or outer spaces with escapes such as \x1b and \\; other bytes as 0x
/// and hexadecimal digits. A form over `max_key_text_bytes` is shortened to its start, an ellipsis and a digest.
std::string format_key(std::string_view key);

/// Like `format_key`, but only a key over 1,024 bytes is shortened.
std::string format_whole_key(std::string_view key);

/// What `format_key` returns, if that is shortened. Only a lookup by this text leads back to the key.
std::optional<std::string> get_shortened_key(std::string_view key);

/// The key that `text` encodes with escapes or hexadecimal digits. None if `text` has only its literal meaning.
std::optional<std::string> parse_key(std::string_view text);

}  // namespace layby::core
