#include "subscription/ownership/commit_budget.hpp"

#include <algorithm>
#include <chrono>

namespace layby::subscription {
namespace {

using namespace std::chrono_literals;

/// Kafka's default: quota.window.num samples of one second, less the current one.
constexpr auto quota_window = 10s;
constexpr Duration tolerated_throttle_time = 250ms;
/// How long after throttling the lower limits apply.
constexpr Duration throttle_memory = 5min;
/// After this long, a commit starts although others are in flight: their broker may be down.
constexpr Duration max_wait = 1s;
/// Throttling that lasts longer is caused by other clients of the same quota, so waiting does not end it.
constexpr Duration max_throttled_wait = quota_window + 2s;

}  // namespace

void CommitBudget::advance(Time now, Duration throttle_time) {
  now_ = now;
  if (throttle_time_ <= tolerated_throttle_time) blocked_since_ = now;
  throttle_time_ = throttle_time;
  if (throttle_time > 0ms) last_throttled_at_ = now;
  for (; !samples_.empty() && samples_.front().time < now - quota_window; samples_.pop_front()) {
    window_bytes_ -= samples_.front().bytes;
  }
}

bool CommitBudget::was_throttled_within(Duration period) const {
  return last_throttled_at_ && now_ - *last_throttled_at_ <= period;
}

bool CommitBudget::is_throttled() const { return was_throttled_within(quota_window); }

std::size_t CommitBudget::get_max_bytes_in_flight() const {
  const std::size_t bytes_per_second = window_bytes_ / quota_window.count();
  return was_throttled_within(throttle_memory) ? std::max<std::size_t>(bytes_per_second / 4, 128 << 10)
                                               : std::max<std::size_t>(bytes_per_second, 1 << 20);
}

std::size_t CommitBudget::get_max_commit_bytes() const { return get_max_bytes_in_flight() / 2; }

bool CommitBudget::can_start_commit(std::size_t bytes) const {
  const Duration wait_time = now_ - last_started_at_;
  if (throttle_time_ > tolerated_throttle_time) {
    return now_ - blocked_since_ >= max_throttled_wait && wait_time >= 2 * throttle_time_;
  }
  return bytes_in_flight_ == 0 || bytes_in_flight_ + bytes <= get_max_bytes_in_flight() || wait_time >= max_wait;
}

void CommitBudget::start_commit(std::size_t bytes) {
  bytes_in_flight_ += bytes;
  last_started_at_ = now_;
}

void CommitBudget::finish_commit(std::size_t bytes) {
  bytes_in_flight_ -= bytes;
  samples_.push_back({now_, bytes});
  window_bytes_ += bytes;
}

}  // namespace layby::subscription
