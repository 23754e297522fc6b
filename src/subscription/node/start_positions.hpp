#pragma once

#include <span>
#include <string>
#include <vector>

#include "broker/backend.hpp"
#include "layby/subscription.hpp"
#include "ledger/formats.hpp"
#include "ledger/shard_map.hpp"

namespace layby::subscription {

/// Throws RefusedError if the topic does not exist.
ledger::KnownTopic describe_existing_topic(broker::Backend& backend, const std::string& name);

/// Where a subscription starts in `partitions` of a topic that it has not read: at its group's offsets, or else at
/// `options.start`. Throws ConfigError if neither is set and a partition has records.
std::vector<ledger::Position> find_start_positions(broker::Backend& backend, const std::string& topic,
                                                   std::span<const Partition> partitions, const Subscription& options);

/// Adds to the checkpoint of `shard` each topic of `options` that it lacks, with its start positions.
void add_new_topics(broker::Backend& backend, const Subscription& options, Partition shard, ledger::ShardMap shard_map,
                    ledger::Checkpoint& checkpoint);

}  // namespace layby::subscription
