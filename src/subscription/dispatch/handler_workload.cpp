#include "subscription/dispatch/handler_workload.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "subscription/dispatch/call_batch.hpp"

namespace layby::subscription {
namespace {

constexpr int max_batch_size = 32;
// A batch is sized to take about this long, which bounds what it adds to a record's latency.
constexpr std::chrono::microseconds target_batch_time{100};

}  // namespace

/// Used by one thread, but for `get_batch().reclaim`.
class HandlerWorkload::BatchWorker final : public WorkerPool::Worker {
 public:
  BatchWorker(HandlerWorkload& workload, std::size_t index) : workload_(workload), cursor_(index) {}

  CallBatch& get_batch() { return batch_; }

  WorkerPool::StepResult run_step() override {
    if (workload_.take_reclaimed_call(calls_)) return run_batch();
    const TakeStatus status = workload_.queue_.take(cursor_, batch_size_, calls_);
    if (!calls_.empty()) return run_batch();
    if (status == TakeStatus::needs_fetch) {
      const WorkerPool::BlockingScope blocking{workload_.pool_};
      DeliveryQueue::fetch(cursor_);
      return {TakeStatus::progressed};
    }
    return {status};
  }

 private:
  WorkerPool::StepResult run_batch() {
    WorkerPool::StepResult step{TakeStatus::progressed};
    batch_.begin(calls_);
    {
      const WorkerPool::BlockingScope blocking{workload_.pool_};
      const auto started_at = WorkerPool::SteadyClock::now();
      for (; const OpenCall* call = batch_.claim_call(); ++step.call_count) {
        if (auto result = workload_.invoker_.invoke(*call)) batch_.add_result(std::move(*result));
      }
      step.call_time = WorkerPool::SteadyClock::now() - started_at;
    }
    const std::span<CallResult> results = batch_.end();
    const auto is_success = [](const CallResult& result) {
      return result.verdict && result.verdict->kind == Verdict::Kind::ok;
    };
    update_batch_size(step, std::ranges::all_of(results, is_success));
    workload_.queue_.complete(results);
    return step;
  }

  // A failure may be the start of an outage, which the shard should see before many more calls are made.
  void update_batch_size(const WorkerPool::StepResult& step, bool succeeded) {
    const auto time_per_call = step.call_time / std::max<std::size_t>(1, step.call_count);
    const auto size_by_time =
        target_batch_time / std::max<WorkerPool::SteadyClock::duration>(time_per_call, std::chrono::microseconds{1});
    // Half of the concurrency stays free for the workers that replace blocked ones.
    const int size_by_share = workload_.concurrency_ / (2 * std::max(1, workload_.pool_.get_awake_count()));
    const int size =
        std::min({succeeded ? 2 * batch_size_ : batch_size_ / 2, static_cast<int>(size_by_time), size_by_share});
    batch_size_ = std::clamp(size, 1, max_batch_size);
  }

  HandlerWorkload& workload_;
  DeliveryQueue::Cursor cursor_;
  int batch_size_ = 1;
  /// Empty between steps.
  std::vector<OpenCall> calls_;
  CallBatch batch_;
};

HandlerWorkload::HandlerWorkload(DeliveryQueue& queue, HandlerInvoker& invoker, WorkerPool& pool, int concurrency)
    : queue_(queue), invoker_(invoker), pool_(pool), concurrency_(concurrency) {}

HandlerWorkload::~HandlerWorkload() = default;

WorkerPool::Worker& HandlerWorkload::add_worker() {
  const core::Lock lock{mutex_};
  return *workers_.emplace_back(std::make_unique<BatchWorker>(*this, workers_.size()));
}

int HandlerWorkload::get_capacity() const {
  return std::max(0, queue_.get_capacity()) + static_cast<int>(reclaimed_call_count_);
}

bool HandlerWorkload::reclaim_calls() {
  std::vector<CallResult> results;
  bool has_open_batch = false;
  {
    const core::Lock lock{mutex_};
    for (const auto& worker : workers_) has_open_batch |= worker->get_batch().reclaim(reclaimed_calls_, results);
    reclaimed_call_count_ = reclaimed_calls_.size();
  }
  queue_.complete(results);
  if (!results.empty() || reclaimed_call_count_ > 0) pool_.notify_work();
  return has_open_batch;
}

bool HandlerWorkload::take_reclaimed_call(std::vector<OpenCall>& calls) {
  if (reclaimed_call_count_ == 0) return false;
  const core::Lock lock{mutex_};
  if (reclaimed_calls_.empty()) return false;
  calls.push_back(std::move(reclaimed_calls_.front()));
  reclaimed_calls_.pop_front();
  --reclaimed_call_count_;
  return true;
}

}  // namespace layby::subscription
