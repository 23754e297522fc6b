#pragma once

#include <string>
#include <string_view>

#include "layby/error.hpp"

namespace layby::cli {

/// The reader of standard output closed it, as `head` does. The command exits with status 0 and no message.
class OutputClosed : public Error {
 public:
  OutputClosed() : Error("standard output is closed") {}
};

/// Writes to standard output and flushes it. Throws OutputClosed on EPIPE, and Error on any other failure.
void write_output(std::string_view text);

/// `write_output` with a line terminator.
void print_line(std::string_view line);

bool is_output_terminal();

/// Escapes DEL, the C1 controls and direction marks, which JSON serialization keeps and a terminal interprets.
std::string escape_json_controls(std::string_view json);

}  // namespace layby::cli
