#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "broker/backend.hpp"
#include "ledger/formats.hpp"
#include "ledger/shard_map.hpp"

namespace layby::subscription {

/// A source topic whose keys may be moving, as one shard knows it.
struct RepartitionTarget {
  std::string topic;
  /// The id in the shard's checkpoint.
  std::string topic_id;
  int partitions = 0;
  /// The id that the broker reports. None if the topic has been deleted or recreated since.
  std::optional<std::string> source_id;

  auto operator<=>(const RepartitionTarget&) const = default;
};

/// A source record that its shard's committed checkpoint does not show as finished or held.
struct PendingRecord {
  std::uint64_t key_hash = 0;
  ledger::RecordRank rank;
  int partitioner_hash = 0;
};

/// The first unfinished record of one key in one shard.
struct KeyHead {
  std::uint64_t key_hash = 0;
  Partition shard = 0;
  bool parked = false;
  /// None for an entry that waits for no other shard, and therefore precedes every record.
  std::optional<ledger::RecordRank> rank;
};

/// What has been read of one source partition.
struct PartitionScan {
  /// In offset order.
  std::span<const PendingRecord> records;
  /// Every record that was written before one below this offset has been read, unless its partition is `truncated`.
  Offset verified_end = 0;
  bool truncated = false;
};

/// An immutable snapshot of the unfinished work of all shards in one topic, by key.
class PendingKeys {
 public:
  /// `scans` is indexed by partition. `entry_limits` and `final_offsets` are as in ledger::Repartition.
  PendingKeys(int shard_count, std::vector<KeyHead> entries, std::span<const PartitionScan> scans,
              std::vector<ledger::SequenceNumber> entry_limits = {}, std::vector<Offset> final_offsets = {});

  /// Another shard's head that may precede the record of `shard` with this key and rank, or null.
  [[nodiscard]] const KeyHead* find_predecessor(Partition shard, std::uint64_t key_hash,
                                                const ledger::RecordRank& rank) const;
  /// The key's first pending record in `partition` at or after `from`, or null. It leaves out the records that wait
  /// for a truncated partition.
  [[nodiscard]] const PendingRecord* find_record(std::uint64_t key_hash, Partition partition, Offset from) const;
  /// Whether the snapshot has all the predecessors of the record at `offset`.
  [[nodiscard]] bool covers(Partition partition, Offset offset) const;
  [[nodiscard]] bool has_heads_outside(Partition shard) const;
  [[nodiscard]] const std::vector<ledger::SequenceNumber>& get_entry_limits() const { return entry_limits_; }
  [[nodiscard]] const std::vector<Offset>& get_final_offsets() const { return final_offsets_; }

 private:
  void add_records(std::span<const PartitionScan> scans, ledger::ShardMap shard_map);

  /// Sorted by key hash and shard, with one for each pair.
  std::vector<KeyHead> heads_;
  /// For each truncated partition, the highest rank that was read. Any key may have a record after it.
  std::vector<KeyHead> frontiers_;
  /// Sorted by key hash, partition and offset.
  std::vector<PendingRecord> records_;
  /// Indexed by partition.
  std::vector<Offset> covered_ends_;
  /// Indexed by partition: records from this offset on wait for a truncated partition.
  std::vector<Offset> cut_offsets_;
  std::vector<ledger::SequenceNumber> entry_limits_;
  std::vector<Offset> final_offsets_;
};

}  // namespace layby::subscription
