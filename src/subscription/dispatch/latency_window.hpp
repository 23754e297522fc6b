#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "layby/clock.hpp"

namespace layby::subscription {

/// A coarse histogram of recent call latencies, over a current and a previous window.
class LatencyWindow {
 public:
  void add(Duration latency) {
    const auto milliseconds = static_cast<std::uint64_t>(std::max(latency, Duration{}).count());
    ++current_[std::min<std::size_t>(std::bit_width(milliseconds), bucket_count - 1)];
  }

  /// Drops the previous window, and starts a new one.
  void rotate() {
    previous_ = current_;
    current_ = {};
  }

  /// An upper bound on the 90th percentile, and at most twice it.
  [[nodiscard]] Duration get_p90() const {
    std::uint64_t total_count = 0;
    for (std::size_t bucket = 0; bucket < bucket_count; ++bucket) total_count += current_[bucket] + previous_[bucket];
    std::uint64_t slower_count = 0;
    std::size_t bucket = bucket_count - 1;
    for (; bucket > 0; --bucket) {
      slower_count += current_[bucket] + previous_[bucket];
      if (slower_count * 10 > total_count) break;
    }
    return Duration{Duration::rep{1} << bucket};
  }

 private:
  /// Bucket `n` counts latencies below 2^n ms.
  static constexpr std::size_t bucket_count = 40;

  std::array<std::uint64_t, bucket_count> current_{};
  std::array<std::uint64_t, bucket_count> previous_{};
};

}  // namespace layby::subscription
