#include "cli/io/output.hpp"

#include <cerrno>
#include <cstdio>
#include <format>
#include <string>
#include <system_error>

#include <boost/nowide/utf/utf.hpp>
#include <unistd.h>

#include "core/text.hpp"

namespace layby::cli {

void write_output(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) return;
  if (errno == EPIPE) throw OutputClosed{};
  throw Error("cannot write to standard output: " + std::generic_category().message(errno));
}

void print_line(std::string_view line) { write_output(std::string{line} + '\n'); }

bool is_output_terminal() { return isatty(STDOUT_FILENO) != 0; }

std::string escape_json_controls(std::string_view json) {
  std::string escaped;
  for (auto position = json.begin(); position != json.end();) {
    const auto start = position;
    const auto code_point = boost::nowide::utf::utf_traits<char>::decode(position, json.end());
    const std::string_view character{start, position};
    escaped += code_point < 0x7f || core::escape_control_chars(character) == character
                   ? std::string{character}
                   : std::format("\\u{:04x}", code_point);
  }
  return escaped;
}

}  // namespace layby::cli
