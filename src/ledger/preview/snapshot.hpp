#pragma once

#include <cstdint>
#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "layby/lifecycle.hpp"
#include "ledger/lifecycle_state.hpp"
#include "ledger/shard_map.hpp"

/// The previews of layby/lifecycle.hpp. Each reads a SubscriptionSnapshot and is computed from it.
namespace layby::ledger {

/// The entries whose last failure was in one partition.
struct PartitionEntries {
  std::uint64_t key_count = 0;
  std::vector<Offset> keyless_offsets;
};

struct ShardSnapshot {
  Checkpoint checkpoint;
  LifecycleState lifecycle;
  std::string state_digest;
  std::uint64_t entry_count = 0;
  std::uint64_t held_count = 0;
};

struct SubscriptionSnapshot {
  SubscriptionId subscription;
  std::string uuid;
  std::vector<ShardSnapshot> shards;
  std::map<broker::TopicPartition, PartitionEntries> parked;
  /// The current metadata of the source topics. A deleted topic is omitted.
  std::map<std::string, broker::TopicInfo> topics;
  std::string group;
  int member_count = 0;
  broker::GroupOffsets group_offsets;

  [[nodiscard]] const ShardSnapshot& get_shard(Partition partition) const {
    return shards[ShardMap{static_cast<int>(shards.size())}.get_shard(partition)];
  }
};

/// Throws ConfigError if there is no such subscription, and BrokerError if it is stopped.
SubscriptionSnapshot read_snapshot(broker::Backend& backend, const SubscriptionId& subscription,
                                   const std::stop_token& stop);

/// The fields that both previews share. The result has `previewed` and no obstacle.
Preview make_base_preview(const SubscriptionSnapshot& snapshot);

/// Clears `previewed`. An obstacle that is already set is kept.
void set_obstacle(Preview& preview, std::string obstacle);

Preview preview_seek(broker::Backend& backend, const SubscriptionId& subscription, const SeekOptions& options,
                     const std::stop_token& stop);
Preview preview_retire(const SubscriptionSnapshot& snapshot);

}  // namespace layby::ledger
