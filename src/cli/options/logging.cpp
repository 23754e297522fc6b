#include "cli/options/logging.hpp"

#include <array>
#include <format>
#include <memory>

#include <boost/json/serialize.hpp>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>

#include "layby/error.hpp"

namespace layby::cli {
namespace {

spdlog::level::level_enum to_spdlog(LogLevel level) {
  // In the order of LogLevel.
  static constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                     spdlog::level::err};
  return levels.at(static_cast<std::size_t>(level));
}

}  // namespace

LogFormat ValueType<LogFormat>::parse(const std::string& text) {
  if (text != "text" && text != "json") throw ConfigError(std::format("'{}' is not text or json", text));
  return text == "json" ? LogFormat::json : LogFormat::text;
}

LogLevel ValueType<LogLevel>::parse(const std::string& text) {
  for (const LogLevel level : {LogLevel::debug, LogLevel::info, LogLevel::warning, LogLevel::error}) {
    if (format(level) == text) return level;
  }
  throw ConfigError(std::format("'{}' is not debug, info, warning or error", text));
}

std::string ValueType<LogLevel>::format(LogLevel level) {
  return std::string{std::from_range, spdlog::level::to_string_view(to_spdlog(level))};
}

LogSink make_log_sink(LogLevel min_level, LogFormat format) {
  auto logger = std::make_shared<spdlog::logger>("layby", std::make_shared<spdlog::sinks::stderr_color_sink_mt>());
  const bool is_json = format == LogFormat::json;
  logger->set_pattern(
      is_json ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%v})" : "%Y-%m-%dT%H:%M:%S.%eZ %^%l%$ %v",
      spdlog::pattern_time_type::utc);
  logger->set_level(to_spdlog(min_level));
  return [logger, is_json](LogLevel level, std::string_view line) {
    logger->log(to_spdlog(level), is_json ? boost::json::serialize(line) : std::string{line});
  };
}

}  // namespace layby::cli
