#include "subscription/source/unread_lag.hpp"

#include <algorithm>
#include <variant>

namespace layby::subscription {

std::map<Partition, std::int64_t> UnreadLagMeter::measure_lag(std::span<const std::string> topics,
                                                              const PositionsByShard& positions) {
  broker::Backend& backend = context_.node.backend;
  std::map<Partition, std::int64_t> lags;
  if (positions.empty()) return lags;
  for (const std::string& topic : topics) {
    try {
      const auto partitions =
          broker::make_partition_numbers(backend.find_topic(topic).value_or(broker::TopicInfo{}).partition_count);
      for (const auto& [partition, bounds] :
           backend.get_partition_bounds(topic, partitions, broker::Isolation::uncommitted)) {
        const auto shard = positions.find(context_.get_shard_map().get_shard(partition));
        if (shard == positions.end()) continue;
        const auto position = std::ranges::find_if(shard->second, [&](const ledger::Position& candidate) {
          return candidate.topic == topic && candidate.partition == partition;
        });
        const Offset first_unread = position != shard->second.end() ? position->get_resume_offset()
                                                                    : get_start_offset({topic, partition}, bounds);
        lags[shard->first] += std::max<Offset>(0, bounds.end - std::max(first_unread, bounds.start));
      }
    } catch (const RefusedError& error) {
      context_.node.log.debug("{}: cannot measure the lag in {}: {}", context_.id.text(), topic, error.what());
    }
  }
  return lags;
}

Offset UnreadLagMeter::get_start_offset(const broker::TopicPartition& partition, broker::Bounds bounds) {
  if (const auto cached = start_offsets_.find(partition); cached != start_offsets_.end()) return cached->second;
  broker::Backend& backend = context_.node.backend;
  const Start start = context_.options.start.value_or(earliest);
  const broker::GroupOffsets group_offsets = backend.get_group_offsets(context_.options.group, {&partition, 1});
  Offset offset = bounds.start;
  if (!group_offsets.empty()) {
    offset = group_offsets.begin()->second.offset;
  } else if (std::holds_alternative<Latest>(start)) {
    offset = bounds.end;
  } else if (const auto* time = std::get_if<Time>(&start)) {
    offset = backend.find_offset_at_time(partition, *time);
  }
  return start_offsets_[partition] = offset;
}

}  // namespace layby::subscription
