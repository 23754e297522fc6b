#include "importer/origin_resolver.hpp"

#include <algorithm>
#include <format>
#include <utility>

#include "core/text.hpp"

namespace layby::importer {

const OriginResolver::SourcePartition& OriginResolver::resolve_origin(const ledger::PartitionOffset& position) {
  const broker::TopicPartition partition{position.topic, position.partition};
  if (const auto cached = sources_.find(partition); cached != sources_.end()) return cached->second;

  const auto& [checkpoint, standing, mark] =
      ledger_.get_shards()[ledger_.get_shard_map().get_shard(position.partition)];
  const auto topic = std::ranges::find(checkpoint.topics, position.topic, &ledger::KnownTopic::name);
  if (topic == checkpoint.topics.end()) {
    throw FormatError(std::format("the origin is the topic '{}', which {} does not read",
                                  core::truncate_utf8(position.topic, 249), options_.subscription.text()));
  }
  const auto [partition_count, inserted] = partition_counts_.try_emplace(topic->name);
  if (inserted)
    partition_count->second = backend_.find_topic(topic->name).value_or(broker::TopicInfo{}).partition_count;
  if (position.partition >= partition_count->second) {
    throw FormatError(std::format("the origin is a partition that {} does not have", topic->name));
  }

  SourcePartition source{.topic_id = topic->id,
                         .end = backend_.get_bounds(partition, broker::Isolation::uncommitted).end};
  const auto matches_partition = [&](const auto& candidate) {
    return candidate.topic == position.topic && candidate.partition == position.partition;
  };
  if (const auto first = std::ranges::find_if(standing.start_offsets, matches_partition);
      first != standing.start_offsets.end()) {
    source.start = first->offset;
  } else if (const auto next = std::ranges::find_if(checkpoint.positions, matches_partition);
             next != checkpoint.positions.end() && checkpoint.stamp.sequence == 0) {
    // No owner has had the shard yet.
    source.start = next->next_offset;
  }
  // A standby subscription will start at the offsets of the group that dead-lettered these records.
  if (standing.standby) source.start = source.end;
  return sources_.emplace(partition, std::move(source)).first->second;
}

}  // namespace layby::importer
