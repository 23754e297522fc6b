#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "subscription/shard/key_queue.hpp"
#include "subscription/shard/limits.hpp"
#include "subscription/shard/partition_set.hpp"
#include "subscription/shard/record_store.hpp"

namespace layby::subscription {

/// Owns the stored copies of a shard's records, and moves records into and out of KeyQueues. A record is in its fetched
/// batch, or in the RecordStore, or in both the RecordStore and the held topic. Guarded by the shard's lock.
///
/// A parameter named `records` is the record list of the commit that is being built.
class Backlog {
 public:
  /// `origin` supplies the role and term of deliveries. `held_partition` is the shard's partition of the held topic.
  Backlog(PartitionSet& intake, const Limits& limits, Origin origin, broker::TopicPartition held_partition,
          ledger::SequenceNumber next_number);

  /// Adds the record that `source` just returned. Returns false if it was deferred in the source instead.
  bool push_record(KeyQueue& queue, PartitionReader& source, const RecordView& record) {
    if (!queue.empty() || queue.has_entry()) return push_stored_record(queue, source, record);
    queue.push_head(source, record);
    return true;
  }

  /// Returns false if the head record has not been read from the held topic yet.
  bool load_head(KeyQueue& queue) { return queue.is_head_loaded() || load_stored_head(queue); }
  /// Copies a loaded head record to the store, unless it is there.
  void store_head(KeyQueue& queue);
  /// Stores and unloads the head record, which releases the batch that it came in.
  void release_head(KeyQueue& queue) {
    store_head(queue);
    queue.unload_head();
  }
  /// Removes the head record, which must be loaded, and resets the queue's attempts.
  void finish_head(KeyQueue& queue);
  /// Removes the head record, which must be held and loaded, and keeps the queue's attempts.
  void delete_held_head(KeyQueue& queue);
  /// Gives the head record, which must be held and loaded, the new `value`. Returns its new size.
  std::size_t replace_head(KeyQueue& queue, std::string_view value, const std::string& correction_tag,
                           std::vector<Record>& records);

  /// Writes the queue's first unfinished record to the held topic. Returns its size.
  std::size_t hold_next_record(KeyQueue& queue, std::vector<Record>& records);
  /// Writes `encoded_record` to the held topic and to the store. Returns its size.
  std::size_t hold_record(const ledger::HeldRecordId& slot, std::string_view encoded_record,
                          std::vector<Record>& records);
  /// Writes the tombstones of the held records that have been removed.
  void write_tombstones(std::vector<Record>& records);
  /// Stores a record that an earlier owner held.
  void add_held_record(const ledger::HeldRecordId& slot, std::string_view encoded_record) {
    store_.put(slot, encoded_record);
  }
  /// The encoded record. None if it has not been read from the held topic.
  [[nodiscard]] std::optional<std::string> find_record(const ledger::HeldRecordId& slot) { return store_.get(slot); }

  /// The stored size of all unfinished records.
  [[nodiscard]] std::size_t get_buffered_bytes() const { return buffered_bytes_; }
  [[nodiscard]] std::size_t count_tombstones() const { return tombstones_.size(); }

  ledger::SequenceNumber allocate_number() { return ledger::SequenceNumber{next_number_++}; }
  void ensure_number(KeyQueue& queue) {
    if (!queue.has_number()) queue.set_number(allocate_number());
  }
  [[nodiscard]] ledger::SequenceNumber get_next_number() const { return ledger::SequenceNumber{next_number_}; }

 private:
  bool push_stored_record(KeyQueue& queue, PartitionReader& source, const RecordView& record);
  bool load_stored_head(KeyQueue& queue);
  std::size_t store_record(KeyQueue& queue, std::uint64_t index, const Origin& origin, const RecordView& record);
  void finish_record(KeyQueue& queue, Partition partition, Offset offset, std::size_t stored_bytes);

  PartitionSet& intake_;
  Limits limits_;
  Origin origin_;
  broker::TopicPartition held_partition_;
  std::uint64_t next_number_;
  RecordStore store_;
  std::size_t buffered_bytes_ = 0;
  /// The slot and size of each removed held record.
  std::vector<std::pair<ledger::HeldRecordId, std::size_t>> tombstones_;
};

}  // namespace layby::subscription
