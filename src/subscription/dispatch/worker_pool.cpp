#include "subscription/dispatch/worker_pool.hpp"

#include <algorithm>
#include <system_error>
#include <utility>

#include "core/scheduling.hpp"

namespace layby::subscription {
namespace {

using namespace std::chrono_literals;

constexpr Duration review_interval = 1ms;
// Calls that take longer than this are worth another thread.
constexpr auto min_blocking_call_time = 30us;
// Calls below this are taken to be CPU-bound, so more workers than cores gain nothing.
constexpr auto max_short_call_time = 15us;
// Below this, dispatch costs more than the call does, and a second worker only adds contention.
constexpr auto min_parallel_call_time = 500ns;
// With fewer calls in a step there are few distinct keys, and a second worker would only copy their backlog.
constexpr std::int64_t min_parallel_step_size = 4;
// Among this many threads, one that wakes would often preempt a lock's holder, and the others would queue behind it.
constexpr std::size_t max_preempting_thread_count = 64;

}  // namespace

void WorkerPool::start(Workload& workload) {
  const core::Lock lock{mutex_};
  workload_ = &workload;
  core_count_ = std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
  monitor_ = std::jthread{[this](const std::stop_token& stop) { run_monitor(stop); }};
}

void WorkerPool::stop() {
  monitor_ = {};
  std::vector<std::jthread> threads;
  {
    const core::Lock lock{mutex_};
    stopping_ = true;
    threads.swap(threads_);
  }
  woken_.notify_all();
}

void WorkerPool::notify_work() {
  if (!work_pending_) work_pending_ = true;
  if (awake_count_ == 0) {
    const core::Lock lock{mutex_};
    if (awake_count_ == 0) return wake_workers(1);
  }
  mark_work_pending();
}

void WorkerPool::request_tick() {
  if (!tick_requested_.exchange(true)) monitor_event_.notify();
}

void WorkerPool::wake_workers(int count) {
  for (; count > 0 && !stopping_ && workload_ != nullptr; --count, ++awake_count_) {
    if (sleeping_count_ > 0) {
      --sleeping_count_;
      ++pending_wakeup_count_;
      woken_.notify_one();
      continue;
    }
    try {
      threads_.emplace_back([this, uses_batch_scheduling = threads_.size() >= max_preempting_thread_count] {
        if (uses_batch_scheduling) core::set_batch_scheduling();
        run_worker();
      });
    } catch (const std::system_error&) {
      // The thread limit is reached. The existing workers do the work, and the monitor tries again.
      return mark_work_pending();
    }
  }
}

void WorkerPool::run_worker() {
  // Waits until `wake_workers` has counted this thread as awake.
  {
    const core::Lock lock{mutex_};
  }
  Worker& worker = workload_->add_worker();
  while (!stopping_) {
    const TakeStatus status = run_steps(worker);
    if (status == TakeStatus::contended) mark_work_pending();
    if (!monitor_polling_ && workload_->get_next_tick() < planned_tick_.load()) monitor_event_.notify();
    sleep_until_woken(status);
  }
}

TakeStatus WorkerPool::run_steps(Worker& worker) {
  std::uint64_t counted_review = review_count_ - 1;
  work_pending_ = false;
  // Only a step that began after `work_pending_` was cleared shows that no work is pending.
  for (bool has_progressed = false; !stopping_;) {
    const StepResult step = worker.run_step();
    if (step.status != TakeStatus::progressed) {
      if (step.status == TakeStatus::contended || !std::exchange(has_progressed, false)) return step.status;
      work_pending_ = false;
      continue;
    }

    has_progressed = true;
    const auto call_count = static_cast<std::int64_t>(step.call_count);
    ++load_.step_count;
    load_.call_count += call_count;
    load_.call_time += step.call_time.count();
    mark_work_pending();
    if (step.call_time >= call_count * max_short_call_time) continue;
    if (const std::uint64_t review = review_count_; std::exchange(counted_review, review) != review) {
      ++load_.running_count;
    }
    if (surplus_count_ > 0 && surplus_count_.fetch_sub(1) > 0) break;
  }
  return TakeStatus::contended;
}

void WorkerPool::sleep_until_woken(TakeStatus status) {
  core::Lock lock{mutex_};
  // A notification that saw this worker awake has woken no other.
  if (--awake_count_ == 0 && work_pending_ && status == TakeStatus::idle) {
    ++awake_count_;
    return;
  }
  ++sleeping_count_;
  woken_.wait(lock, [this]() LAYBY_REQUIRES(mutex_) { return pending_wakeup_count_ > 0 || stopping_; });
  --pending_wakeup_count_;
}

void WorkerPool::run_monitor(const std::stop_token& stop) {
  auto reviewed_at = SteadyClock::now();
  bool was_polling = false;
  while (!stop.stop_requested()) {
    const bool was_requested = tick_requested_.exchange(false);
    const Time planned_tick = planned_tick_.exchange(Time::max());
    const TickResult tick = workload_->tick();
    planned_tick_ = tick.next_tick;
    const Time now = clock_.now();
    if (was_requested || tick.was_due || now >= planned_tick) notify_work();

    const auto elapsed = SteadyClock::now() - reviewed_at;
    bool is_active = true;
    if (elapsed >= review_interval) {
      reviewed_at += elapsed;
      const bool is_polling_requested = monitor_polling_ && !was_polling;
      const bool has_open_batch = workload_->reclaim_calls();
      is_active = review_load(elapsed, was_polling) || has_open_batch || is_polling_requested;
    }
    if (is_active || (work_pending_ && workload_->get_capacity() > 0)) {
      was_polling = monitor_polling_ = true;
      monitor_event_.wait_for(review_interval, stop);
    } else if (std::exchange(was_polling, false)) {
      // Workers that saw the flag set rely on one more review.
      monitor_polling_ = false;
      monitor_event_.wait_for(review_interval, stop);
    } else {
      monitor_event_.wait_for(std::min<Duration>(tick.next_tick - now, 1h), stop);
    }
  }
}

bool WorkerPool::review_load(SteadyClock::duration elapsed, bool may_grow) {
  ++review_count_;
  const std::int64_t step_count = load_.step_count.exchange(0);
  const std::int64_t call_count = load_.call_count.exchange(0);
  const SteadyClock::duration call_time{load_.call_time.exchange(0)};
  const int running_count = load_.running_count.exchange(0);
  const int awake_count = awake_count_;

  const int max_running_count = call_time < call_count * min_parallel_call_time ? 1 : core_count_;
  surplus_count_ = std::min(running_count, awake_count) - max_running_count;

  int wake_count = 0;
  if (awake_count == 0) {
    wake_count = 1;
  } else if (may_grow && blocked_count_ == awake_count &&
             std::max(step_count, call_count) < awake_count * (elapsed / min_blocking_call_time)) {
    wake_count = awake_count;
  } else if (running_count > 0 && awake_count < max_running_count && 2 * call_time >= awake_count * elapsed &&
             call_count >= min_parallel_step_size * step_count) {
    wake_count = std::min(awake_count, max_running_count - awake_count);
  }
  if (wake_count > 0 && work_pending_) {
    wake_count = std::min(wake_count, workload_->get_capacity());
    const core::Lock lock{mutex_};
    wake_workers(wake_count);
  }
  return step_count > 0;
}

}  // namespace layby::subscription
