#include "core/logger.hpp"

#include <cstdio>
#include <format>

#include "core/text.hpp"

namespace layby {

LogSink log_to_stderr(LogLevel min_level) {
  return [min_level](LogLevel level, std::string_view line) {
    if (level >= min_level) std::fputs(std::format("layby: {}\n", line).c_str(), stderr);
  };
}

void core::Logger::write(LogLevel level, std::string_view format, std::format_args args) const {
  if (sink_) sink_(level, escape_control_chars(std::vformat(format, args)));
}

}  // namespace layby
