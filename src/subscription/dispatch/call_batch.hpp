#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "core/mutex.hpp"
#include "subscription/dispatch/call.hpp"

namespace layby::subscription {

/// The calls that one worker has taken together and makes one after another. If one of them blocks, the monitor
/// reclaims the results before it and the calls after it, so that neither waits for it.
///
/// `reclaim` is for the monitor thread, and the rest for the worker. `mutex_` is a leaf lock.
class CallBatch {
 public:
  /// Swaps `calls`, which must not be empty, for an empty vector.
  void begin(std::vector<OpenCall>& calls);
  /// Null once every call has been claimed or reclaimed.
  OpenCall* claim_call() {
    const std::size_t index = next_index_++;
    return index < calls_.size() ? &calls_[index] : nullptr;
  }
  /// Stores the result of the call that was claimed last.
  void add_result(CallResult&& result) {
    const std::size_t index = result_count_.load(std::memory_order_relaxed);
    results_[index] = std::move(result);
    result_count_.store(index + 1, std::memory_order_release);
  }
  /// Returns the results that were not reclaimed. They are valid until the next `begin`.
  std::span<CallResult> end();

  /// If the batch was already in progress at the previous `reclaim`, moves its unclaimed calls to `calls` and its
  /// results to `results`. Returns whether a later `reclaim` may find more.
  bool reclaim(std::deque<OpenCall>& calls, std::vector<CallResult>& results);

 private:
  /// Resized only while `reclaimable_` is false. The worker owns the elements that it has claimed, and the results from
  /// `result_count_` on.
  std::vector<OpenCall> calls_;
  std::vector<CallResult> results_;
  std::atomic<std::size_t> next_index_ = 0;
  std::atomic<std::size_t> result_count_ = 0;

  core::Mutex mutex_;
  /// Written under `mutex_`. A batch of one call is never reclaimable.
  std::atomic<bool> reclaimable_ = false;
  bool seen_by_monitor_ LAYBY_GUARDED_BY(mutex_) = false;
  std::size_t reclaimed_result_count_ LAYBY_GUARDED_BY(mutex_) = 0;
};

}  // namespace layby::subscription
