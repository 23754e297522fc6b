#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <boost/json/value.hpp>

/// Formats tables, JSON lines, counts and shell words.
namespace layby::cli {

using Row = std::vector<std::string>;

/// Aligns the columns, and escapes control characters.
std::string format_table(const std::vector<Row>& rows);

void print_json_line(const boost::json::value& value);

/// Returns text such as "1 entry" or "2 entries".
std::string format_count(std::uint64_t count, std::string_view singular, std::string_view plural);

/// Returns `text` as one shell word, quoted if necessary.
std::string quote_shell_word(const std::string& text);

}  // namespace layby::cli
