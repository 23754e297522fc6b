#include "subscription/node/start_positions.hpp"

#include <algorithm>
#include <format>
#include <variant>

#include "core/text.hpp"

namespace layby::subscription {
namespace {

Offset resolve_start_option(broker::Backend& backend, const broker::TopicPartition& partition, broker::Bounds bounds,
                            const Subscription& options) {
  if (!options.start && bounds.start < bounds.end) {
    throw ConfigError(
        std::format("the subscription '{}' has not read {} before, and that topic has records: set the start option to "
                    "earliest, latest or a time",
                    options.name, partition.topic));
  }
  if (!options.start || std::holds_alternative<Earliest>(*options.start)) return bounds.start;
  if (std::holds_alternative<Latest>(*options.start)) return bounds.end;
  return backend.find_offset_at_time(partition, std::get<Time>(*options.start));
}

}  // namespace

ledger::KnownTopic describe_existing_topic(broker::Backend& backend, const std::string& name) {
  const auto info = backend.find_topic(name);
  if (!info) {
    throw RefusedError(
        std::format("the topic '{}' does not exist on {}: check its name, or create it (layby produce does)",
                    core::escape_control_chars(name), backend.get_address()));
  }
  return {name, info->id, info->partition_count};
}

std::vector<ledger::Position> find_start_positions(broker::Backend& backend, const std::string& topic,
                                                   std::span<const Partition> partitions, const Subscription& options) {
  if (partitions.empty()) return {};
  std::vector<broker::TopicPartition> topic_partitions;
  topic_partitions.reserve(partitions.size());
  for (const Partition partition : partitions) topic_partitions.push_back({topic, partition});
  const auto group_offsets = backend.get_group_offsets(options.group, topic_partitions);
  const auto all_bounds = backend.get_partition_bounds(topic, partitions, broker::Isolation::committed);

  std::vector<ledger::Position> positions;
  for (const auto& partition : topic_partitions) {
    const auto stored = group_offsets.find(partition);
    const broker::Bounds bounds = all_bounds.at(partition.partition);
    const Offset next = stored != group_offsets.end() ? stored->second.offset
                        : group_offsets.empty()       ? resolve_start_option(backend, partition, bounds, options)
                                                      : bounds.start;
    positions.push_back({.topic = topic, .partition = partition.partition, .next_offset = next});
  }
  return positions;
}

void add_new_topics(broker::Backend& backend, const Subscription& options, Partition shard, ledger::ShardMap shard_map,
                    ledger::Checkpoint& checkpoint) {
  for (const std::string& name : options.topics) {
    if (std::ranges::contains(checkpoint.topics, name, &ledger::KnownTopic::name)) continue;
    const ledger::KnownTopic topic = describe_existing_topic(backend, name);
    // Only this shard's offsets count: the group may already mirror where the other shards started.
    checkpoint.positions.append_range(
        find_start_positions(backend, name, shard_map.get_partitions(shard, topic.partition_count), options));
    checkpoint.topics.push_back(topic);
  }
}

}  // namespace layby::subscription
