#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>

#include "core/mutex.hpp"
#include "layby/clock.hpp"

namespace layby::broker::kafka {

/// The throttle times that brokers have reported to a backend's producers. Thread-safe.
class ThrottleTracker {
 public:
  void record_throttle_time(std::int32_t broker_id, Duration throttle_time) {
    // Zero does not show that the quota is met: requests that it does not cover, such as EndTxn, report zero too.
    if (throttle_time <= Duration{}) return;
    const core::Lock lock{mutex_};
    reports_[broker_id] = {throttle_time, std::chrono::steady_clock::now() + throttle_time + grace_period};
  }

  /// Returns the largest throttle time among the brokers' latest unexpired reports, or zero.
  [[nodiscard]] Duration get_throttle_time() const {
    const auto now = std::chrono::steady_clock::now();
    const core::Lock lock{mutex_};
    Duration max_time{};
    for (const auto& [broker_id, report] : reports_) {
      if (now < report.expires_at) max_time = std::max(max_time, report.throttle_time);
    }
    return max_time;
  }

 private:
  /// How long a report outlasts its throttle time, so that a later write can renew it.
  static constexpr Duration grace_period{2'000};

  struct Report {
    Duration throttle_time{};
    std::chrono::steady_clock::time_point expires_at;
  };

  mutable core::Mutex mutex_;
  std::map<std::int32_t, Report> reports_ LAYBY_GUARDED_BY(mutex_);
};

}  // namespace layby::broker::kafka
