#include "ledger/preview/snapshot.hpp"

#include <algorithm>
#include <format>
#include <tuple>

#include "core/ids.hpp"
#include "ledger/state.hpp"
#include "ledger/topics.hpp"

namespace layby::ledger {
namespace {

void add_shard(SubscriptionSnapshot& snapshot, const State& state) {
  snapshot.uuid = state.manifest()->uuid;
  snapshot.shards.push_back({.checkpoint = *state.checkpoint(),
                             .lifecycle = state.lifecycle(),
                             .state_digest = compute_state_digest(snapshot.uuid, *state.checkpoint(), state.digest()),
                             .entry_count = state.entries().size(),
                             .held_count = state.held_count()});
  for (const auto& [number, bytes] : state.entries()) {
    const Entry entry = decode_entry(bytes);
    PartitionEntries& parked = snapshot.parked[{entry.topic, entry.partition}];
    if (entry.key) {
      ++parked.key_count;
    } else {
      parked.keyless_offsets.push_back(entry.offset);
    }
  }
}

void add_group(broker::Backend& backend, SubscriptionSnapshot& snapshot) {
  std::vector<broker::TopicPartition> partitions;
  for (const PartitionPreview& partition : make_base_preview(snapshot).partitions)
    partitions.push_back({partition.topic, partition.partition});
  for (std::size_t i = 0; i < partitions.size(); ++i) {
    const std::string& topic = partitions[i].topic;
    if (i > 0 && partitions[i - 1].topic == topic) continue;
    if (const auto info = backend.find_topic(topic)) snapshot.topics[topic] = *info;
  }
  if (partitions.empty()) return;
  snapshot.group = snapshot.get_shard(partitions.front().partition).lifecycle.group;
  snapshot.member_count = backend.get_group_member_count(snapshot.group);
  snapshot.group_offsets = backend.get_group_offsets(snapshot.group, partitions);
}

}  // namespace

SubscriptionSnapshot read_snapshot(broker::Backend& backend, const SubscriptionId& subscription,
                                   const std::stop_token& stop) {
  core::check_name("service", subscription.service);
  core::check_name("subscription", subscription.name);
  const std::string topic = Topics{backend.get_names(), subscription}.ledger();
  const std::string not_found_message = std::format(
      "there is no subscription {} with a ledger in {}: `layby status` lists them", subscription.text(), topic);
  if (!backend.find_topic(topic)) throw ConfigError(not_found_message);

  SubscriptionSnapshot snapshot{.subscription = subscription};
  for (Partition shard = 0, shards = 1; shard < shards; ++shard) {
    const auto state = read_state(backend, {topic, shard}, stop);
    if (!state) throw BrokerError("stopped while reading the ledger");
    if (!state->manifest() || !state->checkpoint()) throw ConfigError(not_found_message);
    shards = state->manifest()->shard_count;
    add_shard(snapshot, *state);
  }
  add_group(backend, snapshot);
  return snapshot;
}

Preview make_base_preview(const SubscriptionSnapshot& snapshot) {
  Preview preview{.subscription = snapshot.subscription,
                  .group = snapshot.group,
                  .stage = Stage::retired,
                  .previewed = Previewed{}};
  for (const ShardSnapshot& shard : snapshot.shards) {
    preview.previewed->shards.push_back(shard.state_digest);
    preview.stage = std::min(preview.stage, shard.lifecycle.get_stage());
    if (!shard.lifecycle.is_retired()) {
      preview.parked += shard.entry_count;
      preview.held += shard.held_count;
    }
    for (const Position& position : shard.checkpoint.positions) {
      if (!shard.lifecycle.reads_topic(position.topic)) continue;
      PartitionPreview& partition = preview.partitions.emplace_back(PartitionPreview{
          .topic = position.topic,
          .partition = position.partition,
          .next = position.next_offset,
          .unfinished = get_distinct_pending_keys(position).size(),
      });
      const auto committed = snapshot.group_offsets.find({position.topic, position.partition});
      if (committed == snapshot.group_offsets.end()) continue;
      partition.group = committed->second.offset;
      partition.foreign = is_foreign_offset(committed->second, snapshot.uuid);
    }
  }
  std::ranges::sort(preview.partitions, {},
                    [](const PartitionPreview& partition) { return std::tie(partition.topic, partition.partition); });
  return preview;
}

void set_obstacle(Preview& preview, std::string obstacle) {
  if (!preview.obstacle) preview.obstacle = std::move(obstacle);
  preview.previewed.reset();
}

}  // namespace layby::ledger
