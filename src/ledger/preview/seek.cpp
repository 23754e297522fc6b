#include <algorithm>
#include <format>
#include <numeric>

#include "broker/scan.hpp"
#include "core/text.hpp"
#include "core/topic_id.hpp"
#include "ledger/archived.hpp"
#include "ledger/preview/snapshot.hpp"
#include "ledger/topics.hpp"

namespace layby {
namespace ledger {
namespace {

using broker::TopicPartition;

std::optional<Offset> resolve_target_offset(broker::Backend& backend, const PartitionPreview& source,
                                            const SeekTarget& target) {
  const TopicPartition partition{source.topic, source.partition};
  if (std::holds_alternative<Current>(target)) return std::nullopt;
  if (std::holds_alternative<TheGroup>(target)) return source.foreign ? source.group : std::nullopt;
  if (std::holds_alternative<Furthest>(target))
    return source.foreign && source.group >= source.next ? source.group : std::nullopt;
  if (const Time* time = std::get_if<Time>(&target)) return backend.find_offset_at_time(partition, *time);
  const broker::Bounds bounds = backend.get_bounds(partition, broker::Isolation::committed);
  return std::holds_alternative<Earliest>(target) ? bounds.start : bounds.end;
}

void count_effects(const SubscriptionSnapshot& snapshot, PartitionPreview& partition) {
  const Offset to = *partition.to;
  partition.repeated = std::max<Offset>(0, partition.next - to);
  partition.passed_over = std::max<Offset>(0, to - partition.next);
  for (const Position& position : snapshot.get_shard(partition.partition).checkpoint.positions) {
    if (position.topic != partition.topic || position.partition != partition.partition) continue;
    partition.abandoned =
        std::ranges::count_if(get_distinct_pending_keys(position),
                              [&](const PendingKeyOffset& pending_key) { return pending_key.first_offset < to; });
  }
  const auto parked = snapshot.parked.find({partition.topic, partition.partition});
  if (partition.repeated == 0 || parked == snapshot.parked.end()) return;
  partition.parked = parked->second.key_count +
                     std::ranges::count_if(parked->second.keyless_offsets, [&](Offset offset) { return offset >= to; });
}

void count_archived(broker::Backend& backend, const Topics& topics, Preview& preview, const std::stop_token& stop) {
  std::map<TopicPartition, PartitionPreview*> rewound;
  for (PartitionPreview& partition : preview.partitions) {
    if (partition.repeated > 0) rewound[{partition.topic, partition.partition}] = &partition;
  }
  if (rewound.empty()) return;

  std::map<std::string, PartitionPreview*> repeated_records;
  ChunkAssembler joiner;
  const auto visit = [&](const RecordView& chunk) {
    const auto key = try_parse_chunk_key(chunk);
    if (key && !chunk.value) repeated_records.erase(std::string{key->name});
    const auto value = key && chunk.value ? joiner.add_chunk(*key, *chunk.value) : std::nullopt;
    if (!value) return true;
    const ArchivedRecordHeader archived = decode_archived(*value, topics.archive(), chunk.offset);
    const auto rewound_partition = rewound.find({archived.topic, archived.partition});
    if (rewound_partition != rewound.end() && archived.offset >= *rewound_partition->second->to)
      repeated_records[std::string{key->name}] = rewound_partition->second;
    return true;
  };
  if (!broker::scan_all(backend, {topics.archive(), 0}, visit, stop)) {
    throw BrokerError("stopped while reading the archive");
  }
  for (const auto& [name, partition] : repeated_records) ++partition->archived;
}

bool rewinds_past_erasure(const SubscriptionSnapshot& snapshot, const PartitionPreview& partition) {
  const auto is_past = [&](const PartitionOffset& erased) {
    return erased.topic == partition.topic && erased.partition == partition.partition && partition.to < erased.offset;
  };
  return partition.repeated > 0 &&
         std::ranges::any_of(snapshot.get_shard(partition.partition).lifecycle.erasure_offsets, is_past);
}

/// Returns true if the seek would redeliver records that failed.
bool add_cautions(const SubscriptionSnapshot& snapshot, Preview& preview) {
  const auto sum_counts = [&](std::uint64_t PartitionPreview::* count) {
    return std::transform_reduce(preview.partitions.begin(), preview.partitions.end(), std::uint64_t{0}, std::plus{},
                                 [count](const PartitionPreview& partition) { return partition.*count; });
  };
  std::vector<std::string>& cautions = preview.cautions;
  if (const std::uint64_t parked = sum_counts(&PartitionPreview::parked); parked > 0) {
    cautions.push_back(std::format(
        "Parked keys in the partitions that go back: {}. Each keeps what it holds, and its repeated records are held "
        "behind that, so a record that is held now can be held, and delivered, twice.",
        parked));
  }
  if (const std::uint64_t archived = sum_counts(&PartitionPreview::archived); archived > 0) {
    cautions.push_back(std::format(
        "Records that an operator skipped or replaced, and that will be delivered as they are in the topic: {}.",
        archived));
  }
  if (std::ranges::any_of(preview.partitions,
                          [&](const auto& partition) { return rewinds_past_erasure(snapshot, partition); })) {
    cautions.emplace_back(
        "A key was erased after some of these records were read. Its records that are still in the topic will be "
        "delivered again, and held again if they fail.");
  }
  const bool repeats_failed = !cautions.empty();

  if (const std::uint64_t abandoned = sum_counts(&PartitionPreview::abandoned); abandoned > 0) {
    cautions.push_back(std::format(
        "Keys with records that were read but neither handled nor held, and that are passed over too: {}.", abandoned));
  }
  if (preview.held > 0 && !repeats_failed) {
    cautions.push_back(std::format("Held records, which stay held and come first for their keys: {}.", preview.held));
  }
  return repeats_failed;
}

void check_topics(const SubscriptionSnapshot& snapshot, Preview& preview) {
  for (const PartitionPreview& partition : preview.partitions) {
    const auto& stored_topics = snapshot.get_shard(partition.partition).checkpoint.topics;
    const auto stored_topic = std::ranges::find(stored_topics, partition.topic, &KnownTopic::name);
    const auto current_topic = snapshot.topics.find(partition.topic);
    if (stored_topic == stored_topics.end() || current_topic == snapshot.topics.end()) continue;
    if (!core::is_same_topic(stored_topic->id, current_topic->second.id)) {
      set_obstacle(preview, std::format("{} was deleted and recreated: run `layby accept-gap` first", partition.topic));
    }
    const std::string growth_caution = std::format(
        "{} has gained partitions, so the records of a key that moved may be repeated out of order.", partition.topic);
    if (partition.repeated > 0 && current_topic->second.partition_count > stored_topic->partition_count &&
        std::ranges::count(preview.cautions, growth_caution) == 0) {
      preview.cautions.push_back(growth_caution);
    }
  }
}

void validate_seek(const SubscriptionSnapshot& snapshot, const SeekOptions& options, Preview& preview) {
  for (const PartitionPreview& partition : preview.partitions) {
    const auto group = partition.foreign ? partition.group : std::nullopt;
    if (partition.to || group)
      preview.previewed->moves.push_back({partition.topic, partition.partition, partition.to, group});
  }
  for (const ShardSnapshot& shard : snapshot.shards) {
    if (shard.lifecycle.is_retired()) set_obstacle(preview, "it is retired");
    if (shard.lifecycle.standby) set_obstacle(preview, "it stands by, and will start from its group's offsets");
  }
  if (!std::ranges::all_of(snapshot.shards, [](const ShardSnapshot& shard) { return shard.checkpoint.paused; })) {
    set_obstacle(preview, std::format("it is not paused: run `layby pause {}` first", snapshot.subscription.text()));
  }
  if (snapshot.member_count > 0)
    set_obstacle(preview, std::format("the group {} has members: stop them first", snapshot.group));
  const bool repeats_failed = add_cautions(snapshot, preview);
  check_topics(snapshot, preview);
  if (repeats_failed && !options.repeat_failed) {
    set_obstacle(preview,
                 "it may repeat records that are held, or were skipped, replaced or erased: to confirm, set the "
                 "repeat-failed option");
  }
}

}  // namespace

Preview preview_seek(broker::Backend& backend, const SubscriptionId& subscription, const SeekOptions& options,
                     const std::stop_token& stop) {
  const SubscriptionSnapshot snapshot = read_snapshot(backend, subscription, stop);
  Preview preview = make_base_preview(snapshot);
  for (const std::string& topic : options.topics) {
    if (snapshot.topics.contains(topic)) continue;
    throw ConfigError(std::format("{} does not read a topic '{}'", subscription.text(),
                                  core::escape_control_chars(core::truncate_utf8(topic, 249))));
  }
  for (PartitionPreview& partition : preview.partitions) {
    const auto topic = snapshot.topics.find(partition.topic);
    const bool selected = options.topics.empty() || std::ranges::count(options.topics, partition.topic) > 0;
    if (!selected || topic == snapshot.topics.end() || partition.partition >= topic->second.partition_count) continue;
    partition.to = resolve_target_offset(backend, partition, options.to);
    if (partition.to) count_effects(snapshot, partition);
  }
  count_archived(backend, Topics{backend.get_names(), subscription}, preview, stop);
  validate_seek(snapshot, options, preview);
  return preview;
}

}  // namespace ledger

Preview preview_seek(const Broker& broker, const SubscriptionId& subscription, const SeekOptions& options) {
  return ledger::preview_seek(*broker.backend(), subscription, options, {});
}

}  // namespace layby
