#include "subscription/dispatch/delivery_queue.hpp"

#include <algorithm>
#include <optional>
#include <ranges>
#include <utility>

namespace layby::subscription {

void DeliveryQueue::Cursor::refresh(const ShardRegistry& registry, std::uint64_t tick_count) {
  if (const std::uint64_t version = registry.get_version(); std::exchange(registry_version_, version) != version) {
    executors_ = registry.get_executors();
  }
  if (std::exchange(tick_count_, tick_count) != tick_count) ++shard_index_;
}

void DeliveryQueue::Cursor::seek_newest_record() {
  std::optional<Time> newest_timestamp;
  for (const auto& [index, executor] : std::views::enumerate(*executors_)) {
    if (const auto timestamp = executor->find_newest_probe_timestamp(); timestamp > newest_timestamp) {
      newest_timestamp = timestamp;
      shard_index_ = static_cast<std::size_t>(index);
    }
  }
}

TakeStatus DeliveryQueue::Cursor::take(CallGrant& grant, std::vector<OpenCall>& calls, bool may_wait) {
  const std::size_t shard_count = executors_->size();
  TakeStatus result = TakeStatus::idle;
  for (std::size_t tried_count = 0; tried_count < shard_count; ++tried_count, ++shard_index_) {
    if (shard_index_ >= shard_count) shard_index_ %= shard_count;
    ShardExecutor& executor = get_executor();
    if (grant.only_shard && grant.only_shard != executor.get_id()) continue;
    const TakeStatus status = may_wait ? executor.take(grant, calls) : executor.try_take(grant, calls);
    if (status == TakeStatus::progressed || status == TakeStatus::needs_fetch) return status;
    if (status == TakeStatus::contended) result = status;
  }
  return result;
}

TakeStatus DeliveryQueue::take(Cursor& cursor, int max_count, std::vector<OpenCall>& calls) {
  CallGrant grant = limiter_.reserve_calls(max_count);
  TakeStatus status = TakeStatus::idle;
  if (grant.call_count > 0) {
    cursor.refresh(registry_, tick_count_);
    // The newest record is the least likely to be part of a run that hangs.
    if (grant.probe_timer) cursor.seek_newest_record();
    const std::size_t initial_size = calls.size();
    status = cursor.take(grant, calls, grant.probe_timer.has_value());
    if (status == TakeStatus::contended) status = cursor.take(grant, calls, true);
    if (calls.size() == initial_size) limiter_.start_calls(grant, {});
  }
  return status == TakeStatus::idle && grant.contended ? TakeStatus::contended : status;
}

void DeliveryQueue::complete(std::span<CallResult> results) {
  while (!results.empty()) {
    ShardExecutor* executor = results.front().id.executor;
    const auto is_other_shard = [&](const CallResult& result) { return result.id.executor != executor; };
    const auto count = static_cast<std::size_t>(std::ranges::find_if(results, is_other_shard) - results.begin());
    if (executor->complete(results.first(count))) registry_.invalidate_blocked_keys();
    results = results.subspan(count);
  }
}

TickResult DeliveryQueue::tick() {
  ++tick_count_;
  counters_.request_sample();
  registry_.remove_drained_executors();
  TickResult result = limiter_.tick();
  const auto executors = registry_.get_executors();
  for (const auto& executor : *executors) {
    const TickResult shard_result = executor->tick();
    result = {result.was_due || shard_result.was_due, std::min(result.next_tick, shard_result.next_tick)};
  }
  // A timeout changes the budget.
  result.next_tick = std::min(result.next_tick, limiter_.get_next_tick());
  history_.set_at_call_limit(limiter_.is_at_call_limit());
  return result;
}

Time DeliveryQueue::get_next_tick() const {
  Time next_tick = limiter_.get_next_tick();
  const auto executors = registry_.get_executors();
  for (const auto& executor : *executors) next_tick = std::min(next_tick, executor->get_next_tick());
  return next_tick;
}

}  // namespace layby::subscription
