#pragma once

#include <expected>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ledger/state.hpp"
#include "subscription/shard/actions/import_executor.hpp"
#include "subscription/shard/cached_clock.hpp"
#include "subscription/shard/call.hpp"
#include "subscription/shard/call_tracker.hpp"
#include "subscription/shard/change_set.hpp"
#include "subscription/shard/group_conflict_detector.hpp"
#include "subscription/shard/held_record_loader.hpp"
#include "subscription/shard/key_scheduler.hpp"
#include "subscription/shard/lifecycle.hpp"
#include "subscription/shard/outage_tracker.hpp"
#include "subscription/shard/partition_set.hpp"
#include "subscription/shard/record_admitter.hpp"
#include "subscription/shard/retry_executor.hpp"
#include "subscription/shard/shard_setup.hpp"

namespace layby::subscription {

/// The offsets that a shard stores in its consumer group.
struct MirroredOffsets {
  /// Empty while the shard may not write the group's offsets.
  std::map<broker::TopicPartition, Offset> offsets;
  std::string writer;
  /// True if the subscription is retiring, and will not move the offsets again.
  bool is_final = false;
};

/// Executes the transitions of the Lifecycle that affect sources and keys: joining a consumer group, resuming, seeking
/// and retiring. It owns the GroupConflictDetector. Guarded by the shard's lock.
class LifecycleExecutor {
 public:
  /// The error is the reason why the action is refused.
  using Result = std::expected<void, std::string>;

  LifecycleExecutor(const ShardSetup& setup, const ledger::State& committed, const CachedClock& clock,
                    Lifecycle& lifecycle, KeyTable& keys, PartitionSet& intake, Backlog& backlog, ChangeSet& changes,
                    KeyScheduler& scheduler, RetryExecutor& retries, RecordAdmitter& admitter, OutageTracker& outages,
                    const CallTracker& calls, const HeldRecordLoader& loader, const ImportExecutor& imports);

  /// The partitions whose group offsets the shard needs. There may be duplicates.
  [[nodiscard]] std::vector<broker::TopicPartition> get_group_partitions() const;
  /// Joins the group once its consumers have left, or pauses the shard if another consumer uses the group.
  void observe_group(const GroupSnapshot& facts);
  [[nodiscard]] MirroredOffsets get_mirrored_offsets() const;

  Result resume();
  Result seek(const Previewed& preview);
  void stop_intake(const Action& action);
  Result retire(const Action& action);
  /// Stores how far the sources have been read, because an erasure is about to take place.
  void record_erasure();

  /// For a shard whose Lifecycle is not active: does what replaces starting a call. None if a call may start.
  std::optional<StepResult> step_inactive();
  /// Whether every record that has been read is finished or held, and no call is open or due.
  [[nodiscard]] bool is_drained() const;

 private:
  void join_group(const GroupSnapshot& facts);
  void move_sources(const std::map<broker::TopicPartition, Offset>& targets);
  StepResult park_unfinished_key();
  [[nodiscard]] Result validate(Lifecycle::Event event) const;
  [[nodiscard]] bool matches_preview(const Previewed& preview) const;
  [[nodiscard]] bool owns_partition(Partition partition) const;
  /// A checkpoint with only the sources' fields.
  [[nodiscard]] ledger::Checkpoint get_source_positions() const;

  const ShardSetup& setup_;
  const ledger::State& committed_;
  const CachedClock& clock_;
  Lifecycle& lifecycle_;
  KeyTable& keys_;
  PartitionSet& intake_;
  Backlog& backlog_;
  ChangeSet& changes_;
  KeyScheduler& scheduler_;
  RetryExecutor& retries_;
  RecordAdmitter& admitter_;
  OutageTracker& outages_;
  const CallTracker& calls_;
  const HeldRecordLoader& loader_;
  const ImportExecutor& imports_;

  GroupConflictDetector conflict_detector_;
};

}  // namespace layby::subscription
