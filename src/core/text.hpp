#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace layby::core {

bool is_utf8(std::string_view bytes);

/// Valid UTF-8 of at most `max_bytes`. Invalid sequences become U+FFFD, and truncated text ends in an ellipsis.
std::string truncate_utf8(std::string_view bytes, std::size_t max_bytes);

/// One line that is safe for a terminal or a log: control characters and invalid UTF-8 become escapes such as \x1b.
std::string escape_control_chars(std::string_view bytes);

std::string to_hex(std::string_view bytes);
std::optional<std::string> from_hex(std::string_view text);

std::string to_base64(std::string_view bytes);
std::optional<std::string> from_base64(std::string_view text);

}  // namespace layby::core
