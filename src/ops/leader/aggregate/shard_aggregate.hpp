#pragma once

#include <map>

#include "ops/leader/aggregate/write_batch.hpp"
#include "ops/model/state_reader.hpp"

namespace layby::ops {

/// Decides the changes to shards in one batch. It owns a cache of the shards that the batch has read or changed.
/// See Aggregate for its lifetime and thread.
class ShardAggregate {
 public:
  using ShardsById = std::map<ShardId, Shard>;

  ShardAggregate(const StateReader& state, WriteBatch& batch, Time now) : state_(state), batch_(batch), now_(now) {}

  /// Includes retired shards.
  const ShardsById& get_shards(const SubscriptionId& subscription) { return load_shards(subscription); }
  /// Returns null for an unknown shard.
  const Shard* find(const ShardId& id);

  void handle(const ShardSummary& summary);
  /// Adds a shard that has sent no summary, so that it is monitored even if its owner dies before the first one.
  void add_placeholder(const ShardId& id);
  /// Adds a shard that has never reported. Does nothing if it is known.
  void add_discovered_shard(const Shard& shard);
  /// Applies a completed subscription-level action to the summary, since the next one may be a whole interval away.
  void apply_action(Action::Kind kind, const Answer& answer);

  void mark_ledger_missing(const ShardId& id);
  /// Call it after EntryAggregate::mark_exported for each of the shard's entries.
  void mark_retired(const ShardId& id);
  void mark_unresponsive(const ShardId& id, Time last_heartbeat_at);
  void mark_stopped(const ShardId& id);

  void store(Event event, Shard shard);

 private:
  ShardsById& load_shards(const SubscriptionId& subscription);

  const StateReader& state_;
  WriteBatch& batch_;
  Time now_;
  std::map<SubscriptionId, ShardsById> cache_;
};

}  // namespace layby::ops
