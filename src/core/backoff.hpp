#pragma once

#include <algorithm>
#include <cstdint>
#include <random>

#include "layby/clock.hpp"

namespace layby::core {

using Random = std::minstd_rand;

/// Returns min(`delay` * 2^`exponent`, `max_delay`).
inline Duration compute_backoff(Duration delay, Duration max_delay, std::int64_t exponent) {
  for (; exponent > 0 && delay > Duration{} && delay < max_delay; --exponent) delay *= 2;
  return std::min(delay, max_delay);
}

/// Returns a random duration in [0.75 * `delay`, `delay`], so that simultaneous failures are not retried together.
inline Duration apply_jitter(Duration delay, Random& random) {
  return delay - Duration{static_cast<Duration::rep>(random()) % (delay.count() / 4 + 1)};
}

}  // namespace layby::core
