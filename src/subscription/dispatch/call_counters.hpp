#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>

#include "core/mutex.hpp"
#include "layby/metrics.hpp"

namespace layby::subscription {

/// A subscription's metrics on this node. Thread-safe. `mutex_` is a leaf lock, which successful calls do not take.
class CallCounters {
 public:
  using SteadyTime = std::chrono::steady_clock::time_point;

  [[nodiscard]] SubscriptionCounters get_totals() const;
  /// Runs `update` under the lock.
  void update_totals(const std::function<void(SubscriptionCounters&)>& update);

  void add_successes(std::uint64_t count) { success_count_ += count; }
  /// `kind` must not be `ok`.
  void add_failure(Verdict::Kind kind);

  /// Timing every call would slow short ones, so only the first call after each `request_sample` is timed.
  void request_sample() { sample_requested_ = true; }
  /// Returns the current time if this call is to be timed.
  [[nodiscard]] std::optional<SteadyTime> begin_sample() {
    if (!sample_requested_ || !sample_requested_.exchange(false)) return std::nullopt;
    return std::chrono::steady_clock::now();
  }
  void end_sample(SteadyTime started_at);

 private:
  std::atomic<std::uint64_t> success_count_ = 0;
  std::atomic<bool> sample_requested_ = true;
  mutable core::Mutex mutex_;
  /// All but `ok`.
  SubscriptionCounters totals_ LAYBY_GUARDED_BY(mutex_);
};

}  // namespace layby::subscription
