#pragma once

#include "layby/clock.hpp"

namespace layby::subscription {

/// The time as of the last `refresh`, so that a successful call does not read the clock. Guarded by the shard's lock.
class CachedClock {
 public:
  explicit CachedClock(const Clock& clock) : clock_(clock), now_(clock.now()) {}

  [[nodiscard]] Time now() const { return now_; }
  void refresh() { now_ = clock_.now(); }

 private:
  const Clock& clock_;
  Time now_;
};

}  // namespace layby::subscription
