#include "ops/leader/pacer.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <limits>
#include <utility>
#include <vector>

namespace layby::ops {
namespace {

constexpr double max_unread_seconds = 0.5;
/// Gives a job with a low rate time to probe a shard whose calls hang.
constexpr double min_unread_limit = 4;
constexpr std::size_t max_latency_sample_count = 32;
/// A sample can span an outage, or the clocks of two leaders.
constexpr Duration max_latency = std::chrono::minutes{1};

double to_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

}  // namespace

std::uint64_t RateLimiter::refill(std::optional<std::uint32_t> rate, Time now) {
  if (refilled_at_) {
    const double per_second = rate.value_or(0);
    // The cap prevents a burst after a wait for answers.
    credit_ = std::min(credit_ + (to_seconds(now - *refilled_at_) * per_second), 1 + (per_second / 4));
    // A debt from another rate, or from none, is dropped.
    if (rate_ != rate) credit_ = std::max(credit_, 0.0);
  }
  refilled_at_ = now;
  rate_ = rate;
  return rate ? static_cast<std::uint64_t>(std::max(credit_, 0.0)) : std::numeric_limits<std::uint64_t>::max();
}

std::uint64_t Pacer::get_allowance(std::optional<std::uint32_t> rate, const Backlog& backlog, Time now) {
  recent_answer_count_ *= std::exp(-to_seconds(now - decayed_at_.value_or(now)) / 2);
  recent_answer_count_ += static_cast<double>(std::exchange(new_answer_count_, 0));
  decayed_at_ = now;
  const std::uint64_t due_count = limiter_.refill(rate, now);
  const auto window = std::clamp(static_cast<std::uint64_t>(recent_answer_count_), min_window, max_window);
  std::uint64_t capacity = window - std::min(window, backlog.pending_count);
  if (!rate) return capacity;

  const double unread_limit = std::max(min_unread_limit, *rate * max_unread_seconds);
  const auto unread_window = static_cast<std::uint64_t>(std::ceil((*rate * to_seconds(get_latency())) + unread_limit));
  capacity = std::min(capacity, unread_window - std::min(unread_window, backlog.unread_count));
  if (capacity > 0) {
    is_blocked_ = false;
  } else if (due_count > 0 || is_blocked_) {
    is_blocked_ = true;
    limiter_.set_debt(std::min(static_cast<double>(backlog.unread_count), unread_limit));
  }
  return std::min(capacity, due_count);
}

void Pacer::record_answer(Duration latency) {
  ++new_answer_count_;
  if (latency_samples_.size() == max_latency_sample_count) latency_samples_.pop_front();
  latency_samples_.push_back(std::clamp(latency, Duration{}, max_latency));
}

Duration Pacer::get_latency() const {
  if (latency_samples_.empty()) return {};
  std::vector<Duration> samples{std::from_range, latency_samples_};
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

}  // namespace layby::ops
