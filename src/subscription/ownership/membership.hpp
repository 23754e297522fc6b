#pragma once

#include <atomic>
#include <deque>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "broker/partition_follower.hpp"
#include "core/mutex.hpp"
#include "subscription/dispatch/readiness_probe.hpp"
#include "subscription/node/context.hpp"
#include "subscription/ownership/heartbeat.hpp"
#include "subscription/ownership/liveness_table.hpp"
#include "subscription/ownership/local_failure_tracker.hpp"
#include "subscription/ownership/shard_owner.hpp"

namespace layby::subscription {

/// Sends this node's heartbeats on one thread. On another it reads those of the subscription's other nodes, and assigns
/// or unassigns each ShardOwner. The public methods are thread-safe.
class Membership {
 public:
  /// `wakeup` must be notified when a shard's holder, `readiness` or `failures` changed.
  Membership(const SubscriptionContext& context, broker::Reader& reader, std::deque<ShardOwner>& shards,
             const ReadinessProbe& readiness, const LocalFailureTracker& failures, core::AutoResetEvent& wakeup);
  /// Sends a tombstone heartbeat.
  ~Membership();

  /// Reports this node as not ready, so that the others campaign for its shards.
  void leave();
  /// Whether a node other than this one holds the shard and has a recent heartbeat.
  [[nodiscard]] bool is_held_elsewhere(Partition shard);
  /// Why this node could not take a shard now.
  [[nodiscard]] std::optional<std::string> get_unready_reason() const;
  /// Whether the broker has acknowledged a heartbeat within the lease.
  [[nodiscard]] bool is_broker_reachable() const;
  [[nodiscard]] NodesByTopics get_nodes_by_topics();
  /// The shards that have no holder and will get none, because no node's handler is ready.
  [[nodiscard]] std::vector<Partition> find_unassignable_shards();

 private:
  [[nodiscard]] Heartbeat make_heartbeat() const;
  /// None sends a tombstone.
  void send_heartbeat(const std::optional<Heartbeat>& heartbeat);
  void follow_heartbeats(const std::stop_token& stop);
  void apply_heartbeat(const RecordView& record);
  void rebalance_shards();

  const SubscriptionContext& context_;
  std::deque<ShardOwner>& shards_;
  const ReadinessProbe& readiness_;
  const LocalFailureTracker& failures_;
  core::AutoResetEvent& wakeup_;
  Duration heartbeat_interval_;

  std::atomic<bool> leaving_ = false;

  core::Mutex mutex_;
  LivenessTable liveness_ LAYBY_GUARDED_BY(mutex_);
  std::atomic<bool> last_send_succeeded_ = true;
  std::atomic<Time> last_heartbeat_at_{};
  core::AutoResetEvent sender_wakeup_;
  broker::PartitionFollower heartbeats_;
  /// As of the last rebalance. Only `follower_thread_` uses it and `heartbeats_`.
  Heartbeat own_heartbeat_ = make_heartbeat();

  std::jthread sender_thread_;
  std::jthread follower_thread_;
};

}  // namespace layby::subscription
