#include "subscription/repartition/repartition_monitor.hpp"

#include <algorithm>
#include <chrono>
#include <exception>
#include <vector>

namespace layby::subscription {

using namespace std::chrono_literals;

RepartitionMonitor::RepartitionMonitor(const SubscriptionContext& context, core::AutoResetEvent& wakeup)
    : context_(context), wakeup_(wakeup), thread_([this](const std::stop_token& stop) {
        context_.run_with_retry("track the keys of a repartitioned topic", stop, [&] {
          const Time started_at = context_.node.clock.now();
          core::Lock lock{mutex_};
          const bool active = update_shards();
          lock.unlock();
          // Building a snapshot is linear in the unfinished records, so it gets at most half of the time.
          if (active) core::sleep_for(std::clamp<Duration>(context_.node.clock.now() - started_at, 5ms, 200ms), stop);
          wakeup_.wait_for(active ? Duration{1s} : Duration{1h}, stop);
        });
      }) {}

bool RepartitionMonitor::synchronize() try {
  const core::Lock lock{mutex_};
  if (!update_shards()) return true;
  const auto bounds = context_.node.backend.get_partition_bounds(
      context_.topics.ledger(), broker::make_partition_numbers(context_.manifest.shard_count),
      broker::Isolation::uncommitted);
  // The ledger of a shard on another node may never be quiet.
  const std::vector<Partition> shards = context_.dispatcher.get_shard_ids();
  return std::ranges::all_of(trackers_, [&](const auto& tracker) {
    return std::ranges::all_of(
        shards, [&](Partition shard) { return tracker.second.has_applied(shard, bounds.at(shard).end); });
  });
} catch (const BrokerError&) {
  return false;
}

bool RepartitionMonitor::update_shards() {
  std::map<RepartitionTarget, std::vector<Partition>> targets;
  for (const Partition id : context_.dispatcher.get_shard_ids()) {
    context_.dispatcher.read_shard(id, [&](const Shard& shard) {
      for (const RepartitionTarget& target : shard.get_repartition_targets()) targets[target].push_back(id);
    });
  }
  std::erase_if(trackers_, [&](const auto& tracker) { return !targets.contains(tracker.first); });

  std::exception_ptr error;
  for (const auto& [target, shards] : targets) {
    try {
      const auto snapshot = poll_tracker(target);
      if (!snapshot) continue;
      for (const Partition id : shards) {
        context_.dispatcher.update_shard(id, [&](Shard& shard) { shard.apply_pending_keys(target, snapshot); });
      }
    } catch (const BrokerError&) {
      trackers_.erase(target);
      error = std::current_exception();
    }
  }
  if (error) std::rethrow_exception(error);
  return !targets.empty();
}

std::shared_ptr<const PendingKeys> RepartitionMonitor::poll_tracker(const RepartitionTarget& target) {
  return trackers_.try_emplace(target, context_, target, [this] { wakeup_.notify(); }).first->second.poll();
}

}  // namespace layby::subscription
