#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <thread>
#include <vector>

#include "core/mutex.hpp"

namespace layby::core {

/// A thread pool that starts threads on demand, so that no job waits for another. Thread-safe.
class ElasticThreadPool {
 public:
  explicit ElasticThreadPool(std::size_t max_threads) : max_threads_(max_threads) {}
  ElasticThreadPool(const ElasticThreadPool&) = delete;
  ElasticThreadPool& operator=(const ElasticThreadPool&) = delete;
  ~ElasticThreadPool() { join(); }

  /// Returns false if `max_threads` jobs are running, or after `join`.
  bool try_submit(std::function<void()> job);

  /// Rejects further jobs, and waits for the submitted ones.
  void join();

 private:
  void run_jobs();

  std::size_t max_threads_;
  Mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> jobs_ LAYBY_GUARDED_BY(mutex_);
  std::size_t pending_count_ LAYBY_GUARDED_BY(mutex_) = 0;
  bool is_joining_ LAYBY_GUARDED_BY(mutex_) = false;
  std::vector<std::thread> threads_ LAYBY_GUARDED_BY(mutex_);
};

}  // namespace layby::core
