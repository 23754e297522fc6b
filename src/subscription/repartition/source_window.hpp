#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>

#include "broker/partition_follower.hpp"
#include "ledger/formats.hpp"
#include "subscription/repartition/pending_keys.hpp"

namespace layby::subscription {

/// Reads one source partition ahead of its shard's committed position, and keeps the key hash and the rank of each
/// unfinished record. For one thread.
class SourceWindow {
 public:
  /// It stops reading at `capacity` records that the shard has not taken.
  SourceWindow(broker::Reader& reader, broker::TopicPartition partition, broker::Bounds bounds, std::size_t capacity,
               std::function<void()> on_ready);

  /// Whether `position` needs records that have been discarded, as after a seek.
  [[nodiscard]] bool is_rewound(const ledger::Position& position) const;
  /// Discards what `position` shows as finished or held, and reads what has arrived. It never waits. `repartition` is
  /// that of the partition's shard. Returns whether anything changed.
  bool poll(const ledger::Position& position, const ledger::Repartition& repartition);

  [[nodiscard]] std::span<const PendingRecord> get_records() const { return records_; }
  [[nodiscard]] Offset get_scanned_end() const { return follower_.get_position(); }
  [[nodiscard]] bool is_full() const;

 private:
  void add_record(const RecordView& record);
  void apply_position(const ledger::Position& position);
  void apply_repartition(const ledger::Repartition& repartition);
  [[nodiscard]] bool is_unfinished(const PendingRecord& record) const;

  Partition partition_;
  /// The partition's bounds at construction. None once the first `poll` has set the start offset.
  std::optional<broker::Bounds> initial_bounds_;
  std::size_t capacity_;

  ledger::Repartition repartition_;
  ledger::Position position_;
  /// The offset of each mark in `position_`, by key hash.
  boost::unordered_flat_map<std::uint64_t, Offset> marks_;
  std::vector<PendingRecord> records_;
  broker::PartitionFollower follower_;
};

}  // namespace layby::subscription
