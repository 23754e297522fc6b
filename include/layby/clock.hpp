#pragma once

#include <atomic>
#include <chrono>

namespace layby {

using Duration = std::chrono::milliseconds;

/// Unix time in milliseconds.
using Time = std::chrono::sys_time<Duration>;

/// A source of the current time. Thread-safe.
class Clock {
 public:
  virtual ~Clock() = default;
  [[nodiscard]] virtual Time now() const = 0;
};

/// The host's wall clock.
class SystemClock final : public Clock {
 public:
  [[nodiscard]] Time now() const override { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }
};

/// A clock for tests, which changes only through `set` and `advance`.
class ManualClock final : public Clock {
 public:
  explicit ManualClock(Time start = {}) : millis_(start.time_since_epoch().count()) {}

  [[nodiscard]] Time now() const override { return Time{Duration{millis_.load()}}; }
  void set(Time time) { millis_ = time.time_since_epoch().count(); }
  void advance(Duration duration) { millis_ += duration.count(); }

 private:
  std::atomic<Duration::rep> millis_;
};

}  // namespace layby
