#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <queue>
#include <string>
#include <vector>

#include "simulation/random.hpp"

namespace layby::simulation {

/// True time at the start of a run, as Unix time.
inline constexpr Nanos epoch = std::chrono::seconds{1'800'000'000};
inline constexpr Nanos never = Nanos::max();

struct Process {
  int number = 0;
  std::string name{};
  bool alive = true;
  Nanos frozen_until{};
  /// How fast its clocks run, and how far its wall clock is off.
  double rate = 1;
  Nanos skew{};
  /// Before one lock or broker call in so many, its thread stalls. 0 is never.
  std::uint64_t stall_odds = 0;
  /// `pending_fault` runs after this many more lock acquisitions and broker calls.
  int steps_until_fault = 0;
  std::function<void()> pending_fault{};
};

/// Runs the threads of all simulated processes as fibers of one thread, in a seeded random order. Time moves
/// only here. Fibers that are unfinished at the end are dropped as they are, like those of a killed process.
class Scheduler {
 public:
  struct Fiber;

  /// Before one lock in `switch_odds`, another fiber is scheduled.
  Scheduler(Random& random, std::uint64_t switch_odds);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler();

  /// The scheduler of the calling fiber, or null.
  static Scheduler* current() { return running; }

  /// Returns when `main` does. Returns false if every fiber waits for ever, or they spin while time stands still.
  bool run(std::function<void()> main);

  Process& launch(std::string name);
  Fiber& spawn(Process& process, std::function<void()> body);
  /// Runs outside any process, so it must not block.
  void schedule_after(Nanos delay, std::function<void()> event);

  /// These are for a fiber. `wait` returns false if the deadline came first.
  bool wait(const void* address, Nanos deadline = never);
  void sleep(Nanos duration) { wait(nullptr, now_ + duration); }
  void join(const Fiber& fiber);
  /// A preemption point: the caller may be descheduled, stalled or hit by a pending fault.
  void step();
  [[nodiscard]] Fiber& fiber() const { return *fiber_; }
  [[nodiscard]] Process& process() const;

  void wake(const void* address, bool all = true);

  /// True time since the start.
  [[nodiscard]] Nanos now() const { return now_; }
  [[nodiscard]] Random& random() const { return dice_; }
  /// A digest of all context switches so far.
  [[nodiscard]] std::uint64_t fingerprint() const { return fingerprint_; }
  [[nodiscard]] std::uint64_t get_switch_count() const { return switch_count_; }
  [[nodiscard]] std::uint64_t get_stall_count() const { return stall_count_; }

 private:
  struct Timer {
    Nanos at;
    std::uint64_t ticket;
    /// Null for an event.
    Fiber* fiber;

    bool operator>(const Timer& other) const { return std::pair{at, ticket} > std::pair{other.at, other.ticket}; }
  };

  void fire_timers();
  void resume(Fiber& fiber);
  void suspend();
  void set_timer(Fiber& fiber, Nanos at);
  std::vector<Fiber*>& get_waiters(const void* address);

  static inline Scheduler* running = nullptr;

  Random& dice_;
  std::uint64_t switch_odds_;
  Nanos now_{};
  std::deque<Process> processes_;
  std::vector<Fiber*> runnable_;
  std::array<std::vector<Fiber*>, 251> waiters_;
  std::priority_queue<Timer, std::vector<Timer>, std::greater<>> timers_;
  std::map<std::uint64_t, std::function<void()>> events_;
  std::vector<char*> free_stacks_;
  std::size_t stacks_used_ = 0;
  Fiber* fiber_ = nullptr;
  std::uint64_t tickets_ = 0;
  std::uint64_t fingerprint_ = 0;
  std::uint64_t switch_count_ = 0;
  std::uint64_t stall_count_ = 0;
};

}  // namespace layby::simulation
