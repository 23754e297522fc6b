#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "broker/backend.hpp"
#include "ledger/lifecycle_state.hpp"

namespace layby::subscription {

/// The state of the subscription's consumer group, as the broker reports it.
struct GroupSnapshot {
  Time requested_at;
  int member_count = 0;
  /// Read after `members`, so if that is 0 they are the last offsets that any member committed.
  broker::GroupOffsets offsets;
};

/// Decides when a shard may take over its consumer group, and detects another consumer that uses the group afterwards.
/// Guarded by the shard's lock.
///
/// It identifies the subscription's own offsets by their writer and not by their values, so a mirrored offset that
/// lags, that a deposed owner set back or that Kafka expired is no conflict.
class GroupConflictDetector {
 public:
  struct CheckResult {
    /// The new value of `ledger::LifecycleState::accepted_group_offsets`.
    std::vector<ledger::PartitionOffset> accepted_offsets;
    /// Describes the conflict, if another consumer uses the group.
    std::optional<std::string> conflict;
  };

  GroupConflictDetector(std::string uuid, Duration min_idle_time)
      : uuid_(std::move(uuid)), min_idle_time_(min_idle_time) {}

  /// Whether the group has had no member and no new offset for `min_idle_time`, so that its consumers are not merely
  /// restarting.
  bool has_been_idle(const GroupSnapshot& facts);

  [[nodiscard]] CheckResult check_offsets(const GroupSnapshot& facts, std::span<const ledger::Position> positions,
                                          const ledger::LifecycleState& state) const;

 private:
  std::string uuid_;
  Duration min_idle_time_;
  std::optional<Time> idle_since_;
  Time last_poll_at_{};
  std::map<broker::TopicPartition, Offset> foreign_offsets_;
};

}  // namespace layby::subscription
