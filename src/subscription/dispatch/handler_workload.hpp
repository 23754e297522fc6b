#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <memory>
#include <vector>

#include "core/mutex.hpp"
#include "subscription/dispatch/call.hpp"
#include "subscription/dispatch/delivery_queue.hpp"
#include "subscription/dispatch/handler_invoker.hpp"
#include "subscription/dispatch/worker_pool.hpp"

namespace layby::subscription {

/// The consumer of a DeliveryQueue for C++, HTTP and command handlers. Each worker takes a batch of calls, makes them
/// and completes them together. A batch has more than one call only while calls are short.
///
/// Thread-safe. `mutex_` is acquired before a CallBatch's lock, and is never held during a call or a take.
class HandlerWorkload final : public WorkerPool::Workload {
 public:
  HandlerWorkload(DeliveryQueue& queue, HandlerInvoker& invoker, WorkerPool& pool, int concurrency);
  ~HandlerWorkload() override;

  WorkerPool::Worker& add_worker() override;
  [[nodiscard]] int get_capacity() const override;
  [[nodiscard]] Time get_next_tick() const override { return queue_.get_next_tick(); }
  TickResult tick() override { return queue_.tick(); }
  bool reclaim_calls() override;

 private:
  class BatchWorker;

  /// Moves the oldest reclaimed call to `calls`. Returns false if there is none.
  bool take_reclaimed_call(std::vector<OpenCall>& calls);

  DeliveryQueue& queue_;
  HandlerInvoker& invoker_;
  WorkerPool& pool_;
  int concurrency_;

  core::Mutex mutex_;
  std::vector<std::unique_ptr<BatchWorker>> workers_ LAYBY_GUARDED_BY(mutex_);
  /// Calls that were taken with one that blocked. Workers make them one at a time, before they take others.
  std::deque<OpenCall> reclaimed_calls_ LAYBY_GUARDED_BY(mutex_);
  /// The size of `reclaimed_calls_`, for reading without the lock.
  std::atomic<std::size_t> reclaimed_call_count_ = 0;
};

}  // namespace layby::subscription
