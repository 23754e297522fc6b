// Replaces the system's threads, locks, clocks and randomness. The linker sends every call of X, for each __wrap_X
// in this file, here instead, so the product runs as it is shipped. Shared libraries still get the real ones.

#include <algorithm>
#include <chrono>
#include <cstring>
#include <mutex>
#include <thread>
#include <utility>

#include <pthread.h>

#include "core/assert.hpp"
#include "simulation/arena.hpp"
#include "simulation/scheduler.hpp"

namespace {

using layby::simulation::Arena;
using layby::simulation::epoch;
using layby::simulation::Nanos;
using layby::simulation::never;
using layby::simulation::Scheduler;

Scheduler& scheduler() {
  LAYBY_ASSERT(Scheduler::current() != nullptr);
  return *Scheduler::current();
}

Nanos to_nanos(const timespec& time) { return std::chrono::seconds{time.tv_sec} + Nanos{time.tv_nsec}; }

Nanos read_clock(clockid_t clock) {
  if (const Scheduler* running = Scheduler::current()) {
    const auto steady = std::chrono::floor<Nanos>(running->now() * running->process().rate);
    return clock == CLOCK_REALTIME ? epoch + running->process().skew + steady : steady;
  }
  timespec time{};
  clock_gettime(clock, &time);
  return to_nanos(time);
}

/// The true time at which the caller's clock will have moved on by `duration`.
Nanos get_deadline_after(Nanos duration) {
  if (duration > std::chrono::years{1}) return never;
  return scheduler().now() + std::chrono::ceil<Nanos>(std::max(duration, Nanos{}) / scheduler().process().rate);
}

Nanos get_deadline_at(clockid_t clock, const timespec* time) {
  return get_deadline_after(to_nanos(*time) - read_clock(clock));
}

enum LockState { unlocked, locked, contended };

int& get_lock_state(pthread_mutex_t* mutex) { return mutex->__data.__lock; }

int lock(pthread_mutex_t* mutex, Nanos deadline = never) {
  while (get_lock_state(mutex) != unlocked) {
    get_lock_state(mutex) = contended;
    if (!scheduler().wait(mutex, deadline)) return ETIMEDOUT;
  }
  get_lock_state(mutex) = locked;
  return 0;
}

void unlock(pthread_mutex_t* mutex) {
  if (std::exchange(get_lock_state(mutex), unlocked) == contended) scheduler().wake(mutex);
}

int await(const void* condition, pthread_mutex_t* mutex, Nanos deadline) {
  unlock(mutex);
  const bool woken = scheduler().wait(condition, deadline);
  lock(mutex);
  return woken ? 0 : ETIMEDOUT;
}

void wake(const void* address, bool all) {
  if (Scheduler* running = Scheduler::current()) running->wake(address, all);
}

}  // namespace

/// Laid out like the private base class in which std::thread keeps its function.
struct ThreadBody {
  virtual ~ThreadBody() = default;
  virtual void run() = 0;
};

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {

int __wrap_pthread_mutex_lock(pthread_mutex_t* mutex) {
  if (Scheduler* running = Scheduler::current()) running->step();
  return lock(mutex);
}
int __wrap_pthread_mutex_trylock(pthread_mutex_t* mutex) {
  return get_lock_state(mutex) == unlocked ? lock(mutex) : EBUSY;
}
int __wrap_pthread_mutex_timedlock(pthread_mutex_t* mutex, const timespec* time) {
  return lock(mutex, get_deadline_at(CLOCK_REALTIME, time));
}
int __wrap_pthread_mutex_clocklock(pthread_mutex_t* mutex, clockid_t clock, const timespec* time) {
  return lock(mutex, get_deadline_at(clock, time));
}
int __wrap_pthread_mutex_unlock(pthread_mutex_t* mutex) {
  unlock(mutex);
  return 0;
}

int __wrap_pthread_cond_timedwait(void* condition, pthread_mutex_t* mutex, const timespec* time) {
  return await(condition, mutex, get_deadline_at(CLOCK_REALTIME, time));
}
int __wrap_pthread_cond_clockwait(void* condition, pthread_mutex_t* mutex, clockid_t clock, const timespec* time) {
  return await(condition, mutex, get_deadline_at(clock, time));
}
void __wrap__ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE(void* self, std::unique_lock<std::mutex>& held) {
  await(self, held.mutex()->native_handle(), never);
}
void __wrap__ZNSt18condition_variable10notify_oneEv(void* self) { wake(self, false); }
void __wrap__ZNSt18condition_variable10notify_allEv(void* self) { wake(self, true); }

int __wrap_pthread_once(pthread_once_t* once, void (*function)()) {
  enum { not_started, running, done };
  while (*once == running) scheduler().wait(once);
  if (*once == done) return 0;
  *once = running;
  function();
  *once = done;
  wake(once, true);
  return 0;
}

// std::future
bool __wrap__ZNSt28__atomic_futex_unsigned_base19_M_futex_wait_untilEPjjbNSt6chrono8durationIlSt5ratioILl1ELl1EEEENS2_IlS3_ILl1ELl1000000000EEEE(
    void* /*self*/, const unsigned* word, unsigned value, bool timed, std::chrono::seconds seconds, Nanos nanos) {
  return *word != value ||
         scheduler().wait(word, timed ? get_deadline_after(seconds + nanos - read_clock(CLOCK_REALTIME)) : never);
}
bool __wrap__ZNSt28__atomic_futex_unsigned_base26_M_futex_wait_until_steadyEPjjbNSt6chrono8durationIlSt5ratioILl1ELl1EEEENS2_IlS3_ILl1ELl1000000000EEEE(
    void* /*self*/, const unsigned* word, unsigned value, bool timed, std::chrono::seconds seconds, Nanos nanos) {
  return *word != value ||
         scheduler().wait(word, timed ? get_deadline_after(seconds + nanos - read_clock(CLOCK_MONOTONIC)) : never);
}
void __wrap__ZNSt28__atomic_futex_unsigned_base19_M_futex_notify_allEPj(unsigned* word) { wake(word, true); }

// Waits on atomics, as in std::stop_callback's destructor.
std::__detail::__wait_result_type __wrap__ZNSt8__detail11__wait_implEPKvRNS_16__wait_args_baseE(
    const int* word, const std::__detail::__wait_args_base& arguments) {
  LAYBY_ASSERT(arguments._M_obj == word && arguments._M_obj_size == sizeof(int));
  if (*word == static_cast<int>(arguments._M_old)) scheduler().wait(word);
  return {};
}
void __wrap__ZNSt8__detail13__notify_implEPKvbRKNS_16__wait_args_baseE(const void* word) { wake(word, true); }

// Or the standard library would leave out what only threads need.
char __wrap___libc_single_threaded = 0;  // NOLINT(readability-identifier-naming)

pthread_t __wrap_pthread_self() {
  const Scheduler* running = Scheduler::current();
  return running != nullptr ? reinterpret_cast<pthread_t>(&running->fiber()) : 1;
}
void __wrap__ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE(
    pthread_t* self, std::unique_ptr<ThreadBody> state, void (* /*unused*/)()) {
  const auto body = [body = state.release()] { std::unique_ptr<ThreadBody>(body)->run(); };
  *self = reinterpret_cast<pthread_t>(&scheduler().spawn(scheduler().process(), body));
}
void __wrap__ZNSt6thread4joinEv(pthread_t* self) {
  scheduler().join(*reinterpret_cast<Scheduler::Fiber*>(*self));  // NOLINT(performance-no-int-to-ptr)
  *self = 0;
}
void __wrap__ZNSt6thread6detachEv(pthread_t* self) { *self = 0; }
unsigned __wrap__ZNSt6thread20hardware_concurrencyEv() { return 2; }
int __wrap_sched_yield() {
  scheduler().sleep({});
  return 0;
}
int __wrap_nanosleep(const timespec* duration, timespec* /*left*/) {
  scheduler().wait(nullptr, get_deadline_after(to_nanos(*duration)));
  return 0;
}

Nanos::rep __wrap__ZNSt6chrono3_V212steady_clock3nowEv() { return read_clock(CLOCK_MONOTONIC).count(); }
Nanos::rep __wrap__ZNSt6chrono3_V212system_clock3nowEv() { return read_clock(CLOCK_REALTIME).count(); }

int __wrap_getentropy(void* buffer, std::size_t size) {
  std::generate_n(static_cast<char*>(buffer), size, [] { return static_cast<char>(scheduler().random().bits()); });
  return 0;
}
int __wrap_RAND_bytes(unsigned char* bytes, int count) {
  std::generate_n(bytes, count, [] { return static_cast<unsigned char>(scheduler().random().bits()); });
  return 1;
}

pid_t __real_getpid();
pid_t __wrap_getpid() { return Scheduler::current() != nullptr ? scheduler().process().number : __real_getpid(); }
int __wrap_gethostname(char* name, std::size_t size) {
  std::strncpy(name, "host", size);
  return 0;
}

// A static variable outlives the run that first uses it.
int __real___cxa_guard_acquire(void* guard);
void __real___cxa_guard_release(void* guard);
int __wrap___cxa_guard_acquire(void* guard) {
  const int first = __real___cxa_guard_acquire(guard);
  if (first != 0) Arena::leave();
  return first;
}
void __wrap___cxa_guard_release(void* guard) {
  Arena::enter();
  __real___cxa_guard_release(guard);
}
}
// NOLINTEND(bugprone-reserved-identifier)
