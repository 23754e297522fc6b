#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "layby/clock.hpp"

namespace layby::core {

/// Parses 500ms, 10s, 3m, 1h30m or 7d, up to ten years. Throws ConfigError.
Duration parse_duration(std::string_view text);

/// The shortest text that `parse_duration` parses to `duration`.
std::string format_duration(Duration duration);

/// Parses RFC 3339 with a UTC offset, such as 2027-01-02T15:04:05Z. Throws ConfigError.
Time parse_time(std::string_view text);

/// RFC 3339 in UTC, with milliseconds.
std::string format_time(Time time);

/// A monotonic clock that starts at the wall clock's time, so that it serves both stored times and timeouts.
class SteadyClock final : public Clock {
 public:
  explicit SteadyClock(const Clock& wall = SystemClock{}) : start_(wall.now()) {}

  [[nodiscard]] Time now() const override {
    return start_ + std::chrono::floor<Duration>(std::chrono::steady_clock::now() - steady_start_);
  }

 private:
  Time start_;
  std::chrono::steady_clock::time_point steady_start_ = std::chrono::steady_clock::now();
};

}  // namespace layby::core
