#include "core/elastic_thread_pool.hpp"

#include <utility>

namespace layby::core {

bool ElasticThreadPool::try_submit(std::function<void()> job) {
  {
    const Lock lock{mutex_};
    if (is_joining_ || pending_count_ == max_threads_) return false;
    if (pending_count_ == threads_.size()) threads_.emplace_back([this] { run_jobs(); });
    jobs_.push_back(std::move(job));
    ++pending_count_;
  }
  changed_.notify_one();
  return true;
}

void ElasticThreadPool::join() {
  std::vector<std::thread> threads;
  {
    const Lock lock{mutex_};
    is_joining_ = true;
    threads.swap(threads_);
  }
  changed_.notify_all();
  for (std::thread& thread : threads) thread.join();
}

void ElasticThreadPool::run_jobs() {
  Lock lock{mutex_};
  while (true) {
    changed_.wait(lock, [this]() LAYBY_REQUIRES(mutex_) { return is_joining_ || !jobs_.empty(); });
    if (jobs_.empty()) return;
    std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    std::exchange(job, {})();
    lock.lock();
    --pending_count_;
  }
}

}  // namespace layby::core
