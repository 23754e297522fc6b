#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "broker/backend.hpp"
#include "ledger/formats.hpp"
#include "subscription/node/context.hpp"

namespace layby::subscription {

/// Measures the lag of shards in topics that they are not reading. Not thread-safe.
class UnreadLagMeter {
 public:
  using PositionsByShard = std::map<Partition, std::vector<ledger::Position>>;

  explicit UnreadLagMeter(const SubscriptionContext& context) : context_(context) {}

  /// The lag in `topics` of each shard in `positions`, which are those of its checkpoint. A topic that is missing, or
  /// that this node may not describe, adds nothing. Throws BrokerError.
  std::map<Partition, std::int64_t> measure_lag(std::span<const std::string> topics, const PositionsByShard& positions);

 private:
  /// Where a shard would start in a partition for which its checkpoint has no position.
  Offset get_start_offset(const broker::TopicPartition& partition, broker::Bounds bounds);

  const SubscriptionContext& context_;
  std::map<broker::TopicPartition, Offset> start_offsets_;
};

}  // namespace layby::subscription
