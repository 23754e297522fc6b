#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "broker/partition_follower.hpp"
#include "ledger/formats.hpp"
#include "subscription/repartition/pending_keys.hpp"

namespace layby::subscription {

/// Follows one shard's committed checkpoint, and its entries of one source topic. For one thread.
///
/// A transaction writes its checkpoint last, so at any point each unfinished record is in an entry, in the checkpoint
/// or in both.
class LedgerFollower {
 public:
  /// `bounds` are the partition's committed bounds.
  LedgerFollower(broker::Reader& reader, const broker::TopicPartition& partition, broker::Bounds bounds,
                 std::string source_topic, std::function<void()> on_ready);

  /// Applies the records that have arrived. It never waits.
  void poll();

  [[nodiscard]] Offset get_next_offset() const { return follower_.get_position(); }
  /// Whether it has read up to the initial `bounds`. Required by the methods below.
  [[nodiscard]] bool is_loaded() const { return get_next_offset() >= initial_end_ && checkpoint_.has_value(); }
  [[nodiscard]] const ledger::Checkpoint& get_checkpoint() const { return *checkpoint_; }
  /// Increases whenever the result of `append_heads` may change.
  [[nodiscard]] std::uint64_t get_entries_version() const { return entries_version_; }
  /// Appends the heads of the entries with a number below `limit`.
  void append_heads(std::vector<KeyHead>& heads, ledger::SequenceNumber limit) const;

 private:
  struct ParkedKey {
    std::uint64_t key_hash = 0;
    std::optional<ledger::RecordRank> waiting_rank;

    bool operator==(const ParkedKey&) const = default;
  };

  void apply_record(const RecordView& record);
  void apply_entry(ledger::SequenceNumber number, const ledger::Entry& entry);

  Partition shard_;
  std::string source_topic_;
  Offset initial_end_;
  std::optional<ledger::Checkpoint> checkpoint_;
  std::map<ledger::SequenceNumber, ParkedKey> entries_;
  std::uint64_t entries_version_ = 0;
  broker::PartitionFollower follower_;
};

}  // namespace layby::subscription
