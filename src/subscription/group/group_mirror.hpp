#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <span>
#include <thread>
#include <vector>

#include "core/mutex.hpp"
#include "subscription/group/group_owner_check.hpp"
#include "subscription/node/context.hpp"

namespace layby::subscription {

/// Once a second, passes the consumer group's state to the shards and copies their checkpoints to the group, for lag
/// monitors and a successor. That is outside the transactions, so that a failure cannot stop a shard. Thread-safe;
/// `mutex_` is taken before any shard's lock.
class GroupMirror {
 public:
  /// `on_conflict` is notified when a shard stops because another consumer uses the group.
  GroupMirror(const SubscriptionContext& context, core::AutoResetEvent& on_conflict);

  /// For a shard that is not yet attached: other consumers may have used the group while it had no owner.
  void update_unattached_shard(Shard& shard);
  /// Stores the shard's committed offsets now.
  void flush(Partition shard);

 private:
  GroupSnapshot fetch_group_state(std::vector<broker::TopicPartition> partitions);
  /// With `renew`, it also stores the offsets that the group has already.
  void synchronize_group(std::span<const Partition> shards, bool renew);
  void log_standby(bool standby, int members) LAYBY_REQUIRES(mutex_);
  void run_with_error_handling(const std::function<void()>& work);

  const SubscriptionContext& context_;
  core::AutoResetEvent& on_conflict_;
  std::atomic<bool> failing_ = false;
  /// Held throughout `synchronize_group`, so that an older offset never overwrites a newer one.
  core::Mutex mutex_;
  /// While shards stand by: whether the group had members when that was last logged.
  std::optional<bool> had_members_ LAYBY_GUARDED_BY(mutex_);
  GroupOwnerCheck owner_check_ LAYBY_GUARDED_BY(mutex_){context_.node.backend, context_.id, context_.options.group,
                                                        context_.manifest.uuid};
  std::jthread thread_;
};

}  // namespace layby::subscription
