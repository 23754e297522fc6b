#pragma once

#include <mutex>

#include "core/mutex.hpp"
#include "layby/clock.hpp"

namespace layby::ops {

/// A mutex that is held during broker I/O, so that a request needs a timeout to wait for it. Lock it with `TimedLock`.
class LAYBY_THREAD_ANNOTATION(capability("mutex")) TimedMutex : public std::timed_mutex {};

class LAYBY_THREAD_ANNOTATION(scoped_lockable) TimedLock {
 public:
  explicit TimedLock(TimedMutex& mutex) LAYBY_THREAD_ANNOTATION(acquire_capability(mutex)) : lock_(mutex) {}
  /// Check `owns_lock` before using guarded data: the thread safety analysis assumes that it is true.
  TimedLock(TimedMutex& mutex, Duration timeout) LAYBY_THREAD_ANNOTATION(acquire_capability(mutex))
      : lock_(mutex, timeout) {}
  TimedLock(const TimedLock&) = delete;
  TimedLock& operator=(const TimedLock&) = delete;
  ~TimedLock() LAYBY_THREAD_ANNOTATION(release_capability()) = default;

  [[nodiscard]] bool owns_lock() const { return lock_.owns_lock(); }

 private:
  std::unique_lock<std::timed_mutex> lock_;
};

}  // namespace layby::ops
