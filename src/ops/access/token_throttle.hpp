#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <memory>
#include <string>

#include "core/mutex.hpp"
#include "layby/clock.hpp"

namespace layby::ops {

/// Limits the rate at which one client address can test tokens. Thread-safe.
///
/// While an address is throttled, the caller must treat a valid short token like a wrong one until `delay` has passed:
/// a quicker response would confirm the guess.
class TokenThrottle {
 public:
  static constexpr int failure_burst = 10;
  /// An address regains one failure of its burst in this time.
  static constexpr Duration refill_interval = std::chrono::seconds{6};
  static constexpr Duration delay = std::chrono::milliseconds{500};
  static constexpr int max_delayed_per_client = 64;
  static constexpr int max_delayed = 128;
  /// Further addresses share one allowance.
  static constexpr std::size_t max_clients = 10'000;

  [[nodiscard]] bool is_throttled(const std::string& peer, Time now);

  /// Returns true if this failure starts the throttling of `peer`.
  bool record_failure(const std::string& peer, Time now);

  /// Counts a delayed request until the last copy of the result is destroyed, which must be before this object is.
  /// Throws HttpError with status 429 if too many are delayed.
  [[nodiscard]] std::shared_ptr<void> reserve_delay(const std::string& peer, Time now);

 private:
  struct Client {
    /// The time at which its burst allowance is full again.
    Time refilled_at{};
    int delayed_count = 0;

    [[nodiscard]] bool is_throttled(Time now) const {
      return refilled_at - now > (failure_burst - 1) * refill_interval;
    }
  };

  Client& get_client(const std::string& peer, Time now) LAYBY_REQUIRES(mutex_);

  core::Mutex mutex_;
  std::map<std::string, Client> clients_ LAYBY_GUARDED_BY(mutex_);
  Client overflow_ LAYBY_GUARDED_BY(mutex_);
  Time next_cleanup_ LAYBY_GUARDED_BY(mutex_){};
  int delayed_count_ LAYBY_GUARDED_BY(mutex_) = 0;
};

}  // namespace layby::ops
