#pragma once

#include <vector>

#include "broker/backend.hpp"

namespace layby::ledger {

/// Assigns the partitions of every source topic to a subscription's shards. Stored ledgers depend on this assignment.
class ShardMap {
 public:
  /// Requires `shard_count` > 0.
  explicit ShardMap(int shard_count) : shard_count_(shard_count) {}

  [[nodiscard]] Partition get_shard(Partition partition) const { return partition % shard_count_; }
  /// The partitions of `shard` in a topic that has `partition_count`, in ascending order.
  [[nodiscard]] std::vector<Partition> get_partitions(Partition shard, int partition_count) const {
    return broker::make_partition_numbers(partition_count, shard, shard_count_);
  }

 private:
  int shard_count_;
};

}  // namespace layby::ledger
