#pragma once

#include <functional>
#include <string_view>

namespace layby {

enum class LogLevel { debug, info, warning, error };

/// Receives one line at a time, from any thread, with control characters escaped. An empty sink discards them.
using LogSink = std::function<void(LogLevel, std::string_view)>;

/// Returns a sink that writes lines of at least `min_level` to standard error.
LogSink log_to_stderr(LogLevel min_level = LogLevel::warning);

}  // namespace layby
