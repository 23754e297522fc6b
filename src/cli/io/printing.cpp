#include "cli/io/printing.hpp"

#include <algorithm>
#include <format>

#include <boost/algorithm/string/replace.hpp>
#include <boost/json/serialize.hpp>

#include "cli/io/output.hpp"
#include "core/text.hpp"

namespace layby::cli {
namespace {

std::size_t count_code_points(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

std::string format_table(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], count_code_points(core::escape_control_chars(row[i])));
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string cell = core::escape_control_chars(row[i]);
      line.append(cell).append(widths[i] - count_code_points(cell) + 2, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    text.append(line).push_back('\n');
  }
  return text;
}

void print_json_line(const boost::json::value& value) {
  static const bool is_terminal = is_output_terminal();
  print_line(is_terminal ? escape_json_controls(boost::json::serialize(value)) : boost::json::serialize(value));
}

std::string format_count(std::uint64_t count, std::string_view singular, std::string_view plural) {
  return std::format("{} {}", count, count == 1 ? singular : plural);
}

std::string quote_shell_word(const std::string& text) {
  constexpr std::string_view safe_characters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-:,/=";
  if (!text.empty() && text.find_first_not_of(safe_characters) == std::string::npos) return text;
  return "'" + boost::replace_all_copy(text, "'", R"('\'')") + "'";
}

}  // namespace layby::cli
