#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/topic_id.hpp"
#include "subscription/shard/key_table.hpp"
#include "subscription/shard/partition_reader.hpp"
#include "subscription/shard/repartition_gate.hpp"

namespace layby::subscription {

/// The broker's metadata of a source topic.
struct TopicMetadata {
  std::string name;
  /// Just before the request.
  Time requested_at;
  /// The end offset of the commands topic at that time. No earlier command can refer to a gap that this shows.
  Offset commands_end = 0;
  /// None if the topic does not exist.
  std::optional<broker::TopicInfo> info;
  /// Of the partitions that belong to the shard. The records below these ends were written under `info`.
  std::map<Partition, broker::Bounds> bounds;
};

/// A shard's source partitions: it selects the next one to read, opens new ones, and detects lost records. Guarded by
/// its shard's lock.
class PartitionSet {
 public:
  /// `origin` gives the role and term. The checkpoint must know every topic that is later observed.
  PartitionSet(const ledger::Checkpoint& checkpoint, Origin origin, Partition shard, KeyTable& lanes);

  /// Opens the topic's partitions, and detects new ones and gaps. Returns whether the checkpoint changed.
  bool apply_metadata(const TopicMetadata& metadata);

  /// Sources keep their index and address.
  [[nodiscard]] std::size_t size() const { return sources_.size(); }
  [[nodiscard]] PartitionReader& get_source(std::size_t index) { return sources_[index].source; }
  /// The id and partition count under which the source's records may be taken.
  [[nodiscard]] const broker::TopicInfo& get_topic_info(std::size_t index) const { return sources_[index].topic->info; }

  /// The source to take a record from, if any has one. With `replays_only`, only records that have a mark already.
  PartitionReader* select_source(bool replays_only) {
    if (remaining_slice_ > 0 && !replays_only && current_->has_batch()) {
      --remaining_slice_;
      return current_;
    }
    return select_next_source(replays_only);
  }

  /// Requests a replay of the deferred records of a key.
  void request_replay(const KeyQueue& lane);
  /// The same, for every key.
  void request_all_replays();

  /// Stops the source after a read error, until metadata requested after `now` shows the cause.
  void record_read_error(std::size_t index, std::string reason, Time now);
  /// The source's next record cannot be parsed. Returns true if the source must move past it, and otherwise stops the
  /// source as after a read error, until `accept_gaps` skips the record.
  bool handle_unreadable_record(std::size_t index, const RecordView& record, Time now);
  /// Whether `accept_gaps` would leave a topic for a new one of the same name.
  [[nodiscard]] bool has_recreated_topic() const;
  /// Whether a gap was detected after the command at the offset `command` was sent.
  [[nodiscard]] bool has_gap_newer_than(Offset command) const {
    return count_gaps() > 0 && command < first_command_after_gap_;
  }
  /// Resumes after every gap, and describes the skipped ranges. Empty if there was no gap.
  std::string accept_gaps();

  /// Seeks to `targets` in those partitions, and to `checkpoint`, which this object wrote, in the others. Requires that
  /// no key queue has unfinished records.
  void seek_partitions(const ledger::Checkpoint& checkpoint, const std::map<broker::TopicPartition, Offset>& targets);
  /// While closed, it yields only records that have a mark already.
  void set_closed(bool closed);

  [[nodiscard]] bool is_repartitioning() const { return !repartition_targets_.empty(); }
  [[nodiscard]] const std::vector<RepartitionTarget>& get_repartition_targets() const { return repartition_targets_; }
  /// Null unless `topic` is one of the targets.
  RepartitionGate* find_gate(std::string_view topic);
  /// Call it after a gate has changed.
  void update_repartition_targets();

  [[nodiscard]] std::optional<std::string> get_problem() const;
  [[nodiscard]] std::size_t count_replay_keys() const;
  /// Whether each source has been read up to its end offset at opening, or up to its limit.
  [[nodiscard]] bool is_caught_up() const;
  void set_limits(const std::map<broker::TopicPartition, Offset>& ends);
  /// The number of records that are neither finished nor held in `checkpoint`.
  [[nodiscard]] std::int64_t compute_lag(const ledger::Checkpoint& checkpoint) const;

  void write_checkpoint(ledger::Checkpoint& checkpoint) const;

 private:
  struct Topic {
    ledger::KnownTopic known;
    RepartitionGate gate;
    /// The latest description of the topic that is being read.
    broker::TopicInfo info{};
    /// Set once observed.
    std::optional<TopicMetadata> metadata{};

    [[nodiscard]] bool is_recreated() const {
      return metadata && metadata->info && !core::is_same_topic(known.id, metadata->info->id);
    }
  };

  struct SourceState {
    PartitionReader source;
    const Topic* topic;
    broker::Bounds bounds{};
    Offset target_offset = 0;
    Time failed_at{};
    /// The offset at which reading resumes once the gap is accepted.
    std::optional<Offset> resume_offset{};
    /// The offset of the record at which the source is stopped because it cannot be parsed.
    std::optional<Offset> unreadable_offset{};
    std::optional<std::string> problem{};
  };

  struct StoredPosition {
    ledger::Position position;
    std::uint64_t marked_count = 0;
  };

  [[nodiscard]] std::size_t count_gaps() const;
  PartitionReader* select_next_source(bool replays_only);
  /// Returns whether the topic's id or partition count has changed.
  bool detect_repartition(Topic& topic);
  void open_partition(Topic& topic, Partition partition, broker::Bounds bounds);
  static void check_for_gap(SourceState& input, broker::Bounds bounds, Time requested_at);
  std::string accept_gap(SourceState& input);
  [[nodiscard]] static std::optional<std::string> get_topic_problem(const Topic& topic);

  Origin origin_;
  KeyTable& lanes_;
  /// Never resized after construction.
  std::vector<Topic> topics_;
  /// Of partitions that are not open: not yet observed, or no longer subscribed to.
  std::map<broker::TopicPartition, StoredPosition> unopened_positions_;
  std::deque<SourceState> sources_;
  std::vector<RepartitionTarget> repartition_targets_;
  std::vector<ledger::PartitionOffset> skipped_records_;
  /// The topics whose partitions have limits. A partition that is added to one is beyond the limit.
  std::set<std::string> limited_topics_;
  Offset first_command_after_gap_ = 0;
  bool closed_ = false;
  PartitionReader* current_ = nullptr;
  std::size_t round_robin_index_ = 0;
  int remaining_slice_ = 0;
};

}  // namespace layby::subscription
