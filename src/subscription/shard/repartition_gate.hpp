#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "layby/delivery.hpp"
#include "ledger/formats.hpp"
#include "subscription/repartition/pending_keys.hpp"
#include "subscription/shard/partition_reader.hpp"

namespace layby::subscription {

/// Keeps each key of one topic in order within one shard, while keys may be moving between partitions.
///
/// A record stays in its source until a snapshot covers it and the shard has taken the key's earlier records from its
/// other partitions. It is called once no other shard has an earlier record of the key.
class RepartitionGate {
 public:
  struct Decision {
    enum class Kind : std::uint8_t { call, wait_for_snapshot, wait_for_shard };

    Kind kind = Kind::call;
    /// Set with `wait_for_shard`.
    KeyHead predecessor{};
    ledger::RecordRank rank{};
  };

  RepartitionGate(ledger::Repartition state, Partition shard) : state_(std::move(state)), shard_(shard) {}

  [[nodiscard]] const ledger::Repartition& get_state() const { return state_; }
  [[nodiscard]] bool is_active() const { return !state_.complete; }
  /// Whether `can_take` has to be asked for each record.
  [[nodiscard]] bool filters_sources() const { return is_active() && state_.entry_limits.empty(); }

  /// `source` must outlive the gate's use.
  void add_source(const PartitionReader& source) { sources_.push_back(&source); }
  /// As `begin_repartition`. `current_bounds` are of the shard's partitions, confirmed under the new `partitions`.
  void begin(std::string topic_id, int partitions, std::vector<ledger::PartitionBoundary> boundaries,
             const broker::PartitionBounds& current_bounds, Time now);
  /// Returns the waiting entries that must be decided again.
  std::vector<ledger::SequenceNumber> apply_snapshot(std::shared_ptr<const PendingKeys> snapshot);

  /// Whether `source`, which has a batch, may advance by one record.
  [[nodiscard]] bool can_take(const PartitionReader& source) const;
  /// `delivery` is the first record of its key in this shard.
  [[nodiscard]] Decision decide_call(const Delivery& delivery) const;
  /// `decision` is a `wait_for_shard` for the first record of the entry `number`, whose key is `key`.
  void add_waiting_entry(ledger::SequenceNumber number, std::string_view key, const Decision& decision);

 private:
  struct Blocker {
    const PartitionReader* source = nullptr;
    /// The earlier record is below the cursor of `source`, so it does not depend on that source's next record.
    bool is_deferred = false;
  };

  /// The next record of `source` if it is subject to the gate, else null.
  [[nodiscard]] const RecordView* peek_gated_record(const PartitionReader& source) const;
  /// Another source of this shard that has yet to give an earlier record of the next key of `source`, if any.
  [[nodiscard]] Blocker find_blocking_source(const PartitionReader& source) const;

  ledger::Repartition state_;
  Partition shard_;
  std::vector<const PartitionReader*> sources_;
  std::shared_ptr<const PendingKeys> snapshot_;
  std::map<ledger::SequenceNumber, PendingRecord> waiting_entries_;
};

}  // namespace layby::subscription
