#pragma once

#include <pthread.h>

#include "core/mutex.hpp"

namespace layby::subscription {

/// A mutex that spins briefly before it blocks. For critical sections that are far shorter than a context switch.
class LAYBY_THREAD_ANNOTATION(capability("mutex")) AdaptiveMutex : public core::Mutex {
 public:
  AdaptiveMutex() { *native_handle() = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP; }

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): these only add annotations.
  bool try_lock() LAYBY_THREAD_ANNOTATION(try_acquire_capability(true)) { return std::mutex::try_lock(); }
  void unlock() LAYBY_THREAD_ANNOTATION(release_capability()) LAYBY_THREAD_ANNOTATION(no_thread_safety_analysis) {
    std::mutex::unlock();
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)
};

}  // namespace layby::subscription
