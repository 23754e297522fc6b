#pragma once

#include <string>

#include "cli/options/command.hpp"
#include "layby/log.hpp"

namespace layby::cli {

enum class LogFormat { text, json };

template <>
struct ValueType<LogFormat> {
  static constexpr const char* name = "text|json";
  static LogFormat parse(const std::string& text);
  static std::string format(LogFormat format) { return format == LogFormat::json ? "json" : "text"; }
};

template <>
struct ValueType<LogLevel> {
  static constexpr const char* name = "debug|info|warning|error";
  static LogLevel parse(const std::string& text);
  static std::string format(LogLevel level);
};

/// Returns a sink that writes each line to standard error with its time and level.
LogSink make_log_sink(LogLevel min_level, LogFormat format);

}  // namespace layby::cli
