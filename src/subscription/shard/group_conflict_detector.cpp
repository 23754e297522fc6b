#include "subscription/shard/group_conflict_detector.hpp"

#include <algorithm>
#include <format>
#include <vector>

#include "core/join.hpp"
#include "subscription/group/group_owner_check.hpp"

namespace layby::subscription {
namespace {

/// Members may have joined and left between two polls that are further apart.
constexpr Duration max_poll_gap = std::chrono::seconds{5};
constexpr std::size_t max_listed_partitions = 16;

std::string format_conflict(const std::string& group, int members, std::vector<std::string> descriptions) {
  if (const std::size_t count = descriptions.size(); count > max_listed_partitions) {
    descriptions.resize(max_listed_partitions);
    descriptions.push_back(std::format("and {} more", count - max_listed_partitions));
  }
  return std::format(
      "stopped, since {} the group {}: {}. To go on, {}run `layby pause`, then `layby seek` with `--to` furthest, "
      "group or current, then `layby resume`",
      members > 0 ? "consumers have joined" : "something else has moved the offsets of", group,
      core::join(descriptions, "; "), members > 0 ? "stop those consumers, and " : "");
}

}  // namespace

bool GroupConflictDetector::has_been_idle(const GroupSnapshot& facts) {
  // A consumer that assigns itself partitions is no member, and is visible only through its offsets.
  bool moved = false;
  for (const auto& [partition, stored] : facts.offsets) {
    if (!ledger::is_foreign_offset(stored, uuid_)) continue;
    const auto [previous, inserted] = foreign_offsets_.try_emplace(partition, stored.offset);
    if (std::exchange(previous->second, stored.offset) != stored.offset || inserted) moved = true;
  }
  const bool has_poll_gap = facts.requested_at - std::exchange(last_poll_at_, facts.requested_at) > max_poll_gap;
  if (facts.member_count > 0) {
    idle_since_.reset();
    return false;
  }
  if (!idle_since_ || moved || has_poll_gap) idle_since_ = facts.requested_at;
  return facts.requested_at - *idle_since_ >= min_idle_time_;
}

GroupConflictDetector::CheckResult GroupConflictDetector::check_offsets(const GroupSnapshot& facts,
                                                                        std::span<const ledger::Position> positions,
                                                                        const ledger::LifecycleState& state) const {
  std::vector<ledger::PartitionOffset> accepted = state.accepted_group_offsets;
  std::erase_if(accepted, [&](const ledger::PartitionOffset& offset) {
    const auto stored = facts.offsets.find({offset.topic, offset.partition});
    return stored != facts.offsets.end() && !ledger::is_foreign_offset(stored->second, uuid_);
  });

  std::vector<std::string> descriptions;
  for (const ledger::Position& position : positions) {
    if (!state.reads_topic(position.topic)) continue;
    const Offset ledger_offset = position.get_resume_offset();
    const auto stored = facts.offsets.find({position.topic, position.partition});
    const bool exists = stored != facts.offsets.end();
    bool moved = false;
    if (exists && ledger::is_foreign_offset(stored->second, uuid_)) {
      const ledger::PartitionOffset group_offset{position.topic, position.partition, stored->second.offset};
      moved = !std::ranges::contains(accepted, group_offset);
      // Another subscription at the same offset would handle the next record too.
      if (moved && group_offset.offset == ledger_offset && !is_mirrored_offset(stored->second)) {
        accepted.push_back(group_offset);
        moved = false;
      }
    }
    if (!moved && facts.member_count == 0) continue;
    descriptions.push_back(std::format("{} [{}] is at {} in the group and at {} in the ledger", position.topic,
                                       position.partition, exists ? std::to_string(stored->second.offset) : "no offset",
                                       ledger_offset));
  }
  if (descriptions.empty()) return {std::move(accepted), std::nullopt};
  return {std::move(accepted), format_conflict(state.group, facts.member_count, std::move(descriptions))};
}

}  // namespace layby::subscription
