#pragma once

#include <map>
#include <memory>
#include <thread>

#include "core/auto_reset_event.hpp"
#include "core/mutex.hpp"
#include "subscription/node/context.hpp"
#include "subscription/repartition/key_tracker.hpp"

namespace layby::subscription {

/// Runs a KeyTracker for each topic that a shard of this node sees as repartitioned, and passes the snapshots to the
/// shards. Without such a topic its thread sleeps. `mutex_` is taken before any shard's lock.
class RepartitionMonitor {
 public:
  /// `wakeup` must be notified when a shard gains a RepartitionTarget.
  RepartitionMonitor(const SubscriptionContext& context, core::AutoResetEvent& wakeup);

  /// Updates the shards now. Returns true if they then know all that this node has committed. Thread-safe.
  bool synchronize();

 private:
  /// Returns whether any shard has a target. Throws BrokerError.
  bool update_shards() LAYBY_REQUIRES(mutex_);
  std::shared_ptr<const PendingKeys> poll_tracker(const RepartitionTarget& target) LAYBY_REQUIRES(mutex_);

  const SubscriptionContext& context_;
  core::AutoResetEvent& wakeup_;
  core::Mutex mutex_;
  std::map<RepartitionTarget, KeyTracker> trackers_ LAYBY_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace layby::subscription
