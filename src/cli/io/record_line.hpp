#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "layby/record.hpp"

namespace layby::cli {

/// Unescapes \t, \xNN and \\ in the argument of -K. Throws ConfigError.
std::string unescape_separator(std::string_view text);

/// The key is the text before the first `separator`. Throws FormatError if there is none.
Record parse_keyed_line(std::string_view line, std::string_view separator);

/// A record in the JSON form that `consume` prints. It keeps its partition only if its topic is `destination_topic`;
/// its offset and timestamp are ignored. A key or value that is not a string or null is stored as written. Throws
/// FormatError.
Record parse_json_line(std::string_view line, std::optional<std::string_view> destination_topic = std::nullopt);

}  // namespace layby::cli
