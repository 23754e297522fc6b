#pragma once

#include <condition_variable>
#include <stop_token>
#include <utility>

#include "core/mutex.hpp"
#include "layby/clock.hpp"

namespace layby::core {

/// Wakes one waiting thread. A notification stays set until a wait consumes it. Thread-safe.
class AutoResetEvent {
 public:
  void notify() {
    const Lock lock{mutex_};
    notified_ = true;
    changed_.notify_one();
  }

  /// Returns true if notified, false if `timeout` expired or a stop was requested.
  bool wait_for(Duration timeout, const std::stop_token& stop = {}) {
    Lock lock{mutex_};
    changed_.wait_for(lock, stop, timeout, [this]() LAYBY_REQUIRES(mutex_) { return notified_; });
    return std::exchange(notified_, false);
  }

 private:
  Mutex mutex_;
  std::condition_variable_any changed_;
  bool notified_ LAYBY_GUARDED_BY(mutex_) = false;
};

/// Returns false if a stop was requested.
inline bool sleep_for(Duration duration, const std::stop_token& stop) {
  AutoResetEvent{}.wait_for(duration, stop);
  return !stop.stop_requested();
}

}  // namespace layby::core
