#include "subscription/dispatch/call_batch.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace layby::subscription {

void CallBatch::begin(std::vector<OpenCall>& calls) {
  calls_.swap(calls);
  if (results_.size() < calls_.size()) results_.resize(calls_.size());
  next_index_.store(0, std::memory_order_relaxed);
  result_count_.store(0, std::memory_order_relaxed);
  if (calls_.size() == 1) return;
  const core::Lock lock{mutex_};
  seen_by_monitor_ = false;
  reclaimable_ = true;
}

std::span<CallResult> CallBatch::end() {
  std::size_t first_index = 0;
  if (calls_.size() > 1) {
    const core::Lock lock{mutex_};
    reclaimable_ = false;
    first_index = std::exchange(reclaimed_result_count_, 0);
  }
  calls_.clear();
  return std::span{results_}.first(result_count_).subspan(first_index);
}

bool CallBatch::reclaim(std::deque<OpenCall>& calls, std::vector<CallResult>& results) {
  if (!reclaimable_) return false;
  const core::Lock lock{mutex_};
  if (!reclaimable_) return false;
  if (!std::exchange(seen_by_monitor_, true)) return true;

  // In this order, so that the only result left to the worker is that of the call that it is in.
  const std::size_t claimed_count = std::min(next_index_.exchange(calls_.size()), calls_.size());
  reclaimed_result_count_ = result_count_;
  for (OpenCall& call : std::span{calls_}.subspan(claimed_count)) calls.push_back(std::move(call));
  results.append_range(std::span{results_}.first(reclaimed_result_count_) | std::views::as_rvalue);
  reclaimable_ = false;
  return false;
}

}  // namespace layby::subscription
