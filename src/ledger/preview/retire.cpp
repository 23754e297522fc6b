#include <algorithm>
#include <format>

#include "ledger/preview/snapshot.hpp"

namespace layby {
namespace ledger {
namespace {

bool lacks_final_offsets(const SubscriptionSnapshot& snapshot, const Preview& preview) {
  return std::ranges::any_of(preview.partitions, [&](const PartitionPreview& partition) {
    const LifecycleState& lifecycle = snapshot.get_shard(partition.partition).lifecycle;
    if (!lifecycle.owns_group() || !snapshot.topics.contains(partition.topic)) return false;
    // A retired shard no longer writes them, and a successor may have begun.
    if (lifecycle.is_retired() && (partition.foreign || preview.stage != Stage::retired)) return false;
    const auto committed = snapshot.group_offsets.find({partition.topic, partition.partition});
    return committed == snapshot.group_offsets.end() ||
           committed->second != broker::GroupOffset{partition.next, get_final_writer_name(snapshot.uuid)};
  });
}

}  // namespace

Preview preview_retire(const SubscriptionSnapshot& snapshot) {
  Preview preview = make_base_preview(snapshot);
  if (preview.stage == Stage::retired) {
    if (lacks_final_offsets(snapshot, preview)) {
      preview.cautions.push_back(std::format(
          "The group {} no longer has all the final offsets: Kafka expired them, or a deposed node overwrote them. Set "
          "its offsets to those of the ledger before a consumer starts.",
          snapshot.group));
    }
    return preview;
  }
  const auto any_shard = [&](auto predicate) {
    return std::ranges::any_of(snapshot.shards, [&](const ShardSnapshot& shard) { return predicate(shard.lifecycle); });
  };
  if (any_shard([](const LifecycleState& lifecycle) { return lifecycle.standby; })) {
    preview.cautions.push_back(
        std::format("It still stands by, so the offsets of the group {} are left as they are.", snapshot.group));
  }
  if (any_shard([](const LifecycleState& lifecycle) { return lifecycle.group_conflict.has_value(); })) {
    preview.cautions.push_back(std::format(
        "Another client has used the group {}, so the shards that stopped for that leave its offsets as they are: a "
        "consumer resumes from those. To have this subscription's stored instead, `layby seek` first.",
        snapshot.group));
  }

  std::uint64_t unfinished = 0;
  for (const PartitionPreview& partition : preview.partitions) unfinished += partition.unfinished;
  if (preview.stage != Stage::retiring) set_obstacle(preview, "its intake has not been stopped");
  if (unfinished > 0) {
    set_obstacle(preview,
                 std::format("keys with records that are neither handled nor held: {}. If the handler is down, "
                             "bring it back, or run `layby pause`, which has those records held for an export",
                             unfinished));
  }
  if (any_shard([](const LifecycleState& lifecycle) { return !lifecycle.has_reached(Retirement::Step::drained); })) {
    set_obstacle(preview,
                 "calls are still open, or held records are being loaded or delivered; `layby pause` ends that");
  }
  if (lacks_final_offsets(snapshot, preview)) {
    set_obstacle(preview,
                 std::format("the final offsets are not yet in the group {}; if this persists, see the nodes' logs",
                             snapshot.group));
  }
  return preview;
}

}  // namespace ledger

Preview preview_retire(const Broker& broker, const SubscriptionId& subscription) {
  return ledger::preview_retire(ledger::read_snapshot(*broker.backend(), subscription, {}));
}

}  // namespace layby
