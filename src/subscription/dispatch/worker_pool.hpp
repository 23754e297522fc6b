#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <stop_token>
#include <thread>
#include <vector>

#include "core/auto_reset_event.hpp"
#include "core/mutex.hpp"
#include "layby/clock.hpp"
#include "subscription/dispatch/call.hpp"

namespace layby::subscription {

/// Worker threads, of which as few are awake as the load needs: a hand-off to another thread costs many times what a
/// short call does. While there is work, a monitor thread reviews the load every millisecond. It doubles the workers
/// if all are blocked, adds one for each core if calls are CPU-bound, and suspends those that only contend for locks.
///
/// Thread-safe. A worker takes `mutex_` only to sleep. No other lock is acquired under it but the monitor's event's.
class WorkerPool final : public WorkListener {
 public:
  using SteadyClock = std::chrono::steady_clock;

  struct StepResult {
    /// Never `needs_fetch`.
    TakeStatus status = TakeStatus::idle;
    std::size_t call_count = 0;
    /// The time spent in those calls.
    SteadyClock::duration call_time{};
  };

  /// One thread's part of the work.
  class Worker {
   public:
    virtual ~Worker() = default;
    virtual StepResult run_step() = 0;
  };

  /// Its methods are called with no lock held.
  class Workload {
   public:
    virtual ~Workload() = default;
    /// Called on the new thread. The result must outlive the pool's threads.
    virtual Worker& add_worker() = 0;
    /// How many more workers could have a call.
    [[nodiscard]] virtual int get_capacity() const = 0;
    [[nodiscard]] virtual Time get_next_tick() const = 0;
    /// Called only by the monitor.
    virtual TickResult tick() = 0;
    /// Called only by the monitor, at least a millisecond apart. Takes back the calls that wait behind a blocked one.
    /// Returns whether it must be called again even if no step ends.
    virtual bool reclaim_calls() = 0;
  };

  /// Marks a worker as being in code that may block, so that the monitor can wake others.
  class BlockingScope {
   public:
    explicit BlockingScope(WorkerPool& pool) : pool_(pool) {
      ++pool_.blocked_count_;
      pool_.mark_work_pending();
    }
    BlockingScope(const BlockingScope&) = delete;
    BlockingScope& operator=(const BlockingScope&) = delete;
    ~BlockingScope() { --pool_.blocked_count_; }

   private:
    WorkerPool& pool_;
  };

  explicit WorkerPool(const Clock& clock) : clock_(clock) {}

  /// `workload` must stay valid until `stop` has returned.
  void start(Workload& workload);
  /// Waits for the steps in progress. Later notifications do nothing.
  void stop();

  void notify_work() override;
  void request_tick() override;

  [[nodiscard]] int get_awake_count() const { return awake_count_; }

 private:
  /// What the workers did between two reviews.
  struct Load {
    std::atomic<std::int64_t> step_count = 0;
    std::atomic<std::int64_t> call_count = 0;
    std::atomic<SteadyClock::rep> call_time = 0;
    /// Workers that ended a step of short calls.
    std::atomic<int> running_count = 0;
  };

  void mark_work_pending() {
    if (!work_pending_) work_pending_ = true;
    if (!monitor_polling_ && !monitor_polling_.exchange(true)) monitor_event_.notify();
  }
  void wake_workers(int count) LAYBY_REQUIRES(mutex_);
  void run_worker();
  /// Runs steps until one finds no work. Returns `contended` also if this worker is surplus.
  TakeStatus run_steps(Worker& worker);
  void sleep_until_woken(TakeStatus status);
  void run_monitor(const std::stop_token& stop);
  /// Wakes or suspends workers. Returns whether any step has ended in the last `elapsed`.
  bool review_load(SteadyClock::duration elapsed, bool may_grow);

  const Clock& clock_;
  /// Set once, under `mutex_`, before any thread starts.
  Workload* workload_ = nullptr;
  int core_count_ = 1;

  /// Set when there may be work that no worker has seen. A worker clears it before it looks for work.
  std::atomic<bool> work_pending_ = false;
  std::atomic<bool> tick_requested_ = false;
  /// While set, the monitor ticks at least once more within a millisecond.
  std::atomic<bool> monitor_polling_ = false;
  std::atomic<Time> planned_tick_ = Time::max();
  /// Written under `mutex_`, read without it.
  std::atomic<int> awake_count_ = 0;
  std::atomic<bool> stopping_ = false;
  std::atomic<std::uint64_t> review_count_ = 0;
  /// How many workers that run short calls are to go to sleep.
  std::atomic<int> surplus_count_ = 0;

  core::Mutex mutex_;
  std::condition_variable woken_;
  int sleeping_count_ LAYBY_GUARDED_BY(mutex_) = 0;
  int pending_wakeup_count_ LAYBY_GUARDED_BY(mutex_) = 0;
  std::vector<std::jthread> threads_ LAYBY_GUARDED_BY(mutex_);

  /// Every step writes these, so they are declared a cache line away from the flags that every step reads.
  std::atomic<int> blocked_count_ = 0;
  Load load_;

  core::AutoResetEvent monitor_event_;
  std::jthread monitor_;
};

}  // namespace layby::subscription
