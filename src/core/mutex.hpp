#pragma once

#include <mutex>

// Annotations for Clang's thread safety analysis, which `make lint` runs.
#ifdef __clang__
#define LAYBY_THREAD_ANNOTATION(annotation) __attribute__((annotation))
#else
#define LAYBY_THREAD_ANNOTATION(annotation)
#endif

/// On a data member: `mutex` must be held to read or write it.
#define LAYBY_GUARDED_BY(mutex) LAYBY_THREAD_ANNOTATION(guarded_by(mutex))
/// On a pointer member: `mutex` must be held to dereference it.
#define LAYBY_POINTEE_GUARDED_BY(mutex) LAYBY_THREAD_ANNOTATION(pt_guarded_by(mutex))
/// On a function or lambda: the caller must hold `mutex`.
#define LAYBY_REQUIRES(mutex) LAYBY_THREAD_ANNOTATION(requires_capability(mutex))

namespace layby::core {

/// A std::mutex that the annotations can name. Lock it with `Lock`.
class LAYBY_THREAD_ANNOTATION(capability("mutex")) Mutex : public std::mutex {};

/// Holds a `Mutex` for a scope. Both kinds of condition variable can wait on it.
class LAYBY_THREAD_ANNOTATION(scoped_lockable) Lock : public std::unique_lock<std::mutex> {
 public:
  explicit Lock(Mutex& mutex) LAYBY_THREAD_ANNOTATION(acquire_capability(mutex)) : unique_lock(mutex) {}
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() LAYBY_THREAD_ANNOTATION(release_capability()) = default;

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): these only add annotations.
  void lock() LAYBY_THREAD_ANNOTATION(acquire_capability()) { unique_lock::lock(); }
  void unlock() LAYBY_THREAD_ANNOTATION(release_capability()) { unique_lock::unlock(); }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)
};

}  // namespace layby::core
