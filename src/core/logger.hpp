#pragma once

#include <format>
#include <string_view>
#include <utility>

#include "layby/log.hpp"

namespace layby::core {

/// Formats lines for a sink. It escapes control characters, so arguments can hold untrusted text. Thread-safe.
class Logger {
 public:
  explicit Logger(LogSink sink = {}) : sink_(std::move(sink)) {}

  template <class... Args>
  void debug(std::format_string<Args...> format, Args&&... args) const {
    write(LogLevel::debug, format.get(), std::make_format_args(args...));
  }
  template <class... Args>
  void info(std::format_string<Args...> format, Args&&... args) const {
    write(LogLevel::info, format.get(), std::make_format_args(args...));
  }
  template <class... Args>
  void warning(std::format_string<Args...> format, Args&&... args) const {
    write(LogLevel::warning, format.get(), std::make_format_args(args...));
  }
  template <class... Args>
  void error(std::format_string<Args...> format, Args&&... args) const {
    write(LogLevel::error, format.get(), std::make_format_args(args...));
  }

  [[nodiscard]] const LogSink& get_sink() const { return sink_; }

 private:
  void write(LogLevel level, std::string_view format, std::format_args args) const;

  LogSink sink_;
};

}  // namespace layby::core
