#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "ledger/held.hpp"
#include "ledger/state.hpp"
#include "subscription/shard/actions/record_remover.hpp"
#include "subscription/shard/backlog.hpp"
#include "subscription/shard/change_set.hpp"
#include "subscription/shard/key_scheduler.hpp"
#include "subscription/shard/key_table.hpp"
#include "subscription/shard/retry_executor.hpp"
#include "subscription/shard/shard_setup.hpp"

namespace layby::subscription {

/// Whether `record` was produced before `other`: by offset within one partition, otherwise by timestamp.
bool precedes_in_source(const ledger::HeldRecord& record, const ledger::HeldRecord& other);

/// Moves imported records to their source position among an entry's held records. Guarded by the shard's lock.
///
/// An entry's records occupy a contiguous range of indexes, and a slot is never reused. So a sort appends a copy of
/// each record in the new order, and then deletes the originals. It may take many commits: `Entry::sort_range` lets the
/// next owner continue. Sorts are deferred until an import round ends, unless the key is due earlier, so that an import
/// copies each record once.
class HeldRecordSorter {
 public:
  HeldRecordSorter(const Limits& limits, const ledger::State& committed, KeyTable& keys, Backlog& backlog,
                   ChangeSet& changes, const KeyScheduler& scheduler, RetryExecutor& retries, RecordRemover& remover)
      : keys_(keys),
        backlog_(backlog),
        changes_(changes),
        scheduler_(scheduler),
        retries_(retries),
        remover_(remover),
        max_activated_count_(limits.target_commit_entries),
        loading_(committed.held_count() > 0) {}

  /// The entry `number` is unsorted.
  void defer_sort(ledger::SequenceNumber number) { deferred_.insert(number); }
  /// Deferred sorts do not start while an import round is open.
  void set_round_open(bool open) { round_open_ = open; }
  /// No sort proceeds until all held records have been loaded.
  void finish_loading();
  [[nodiscard]] bool is_loading() const { return loading_; }

  /// Marks a bounded number of deferred entries as dirty, so that the commit being built sorts them.
  void activate_deferred_sorts();
  /// Advances the sorts of `queues`, the dirty queues of that commit, by about the size of one commit. Returns true if
  /// further commits have sorting to do.
  bool write_sorts(std::span<KeyQueue* const> queues, std::vector<Record>& records);

 private:
  /// The indexes of the original records in sorted order, with what the copies need to know of them.
  struct SortedRecord {
    std::uint64_t index;
    bool imported;
  };
  using Order = std::vector<SortedRecord>;

  [[nodiscard]] bool can_activate() const { return !loading_ && !round_open_ && !deferred_.empty(); }
  [[nodiscard]] bool can_sort(const KeyQueue& queue) const;
  /// None if a record is missing from the held topic.
  std::optional<Order> compute_order(const KeyQueue& queue, const ledger::IndexRange& range);
  /// Returns false if a record is missing.
  bool write_copies(KeyQueue& queue, std::vector<Record>& records, std::size_t& commit_bytes);
  std::size_t write_next_copy(KeyQueue& queue, const Order& order, std::vector<Record>& records);
  void delete_originals(KeyQueue& queue, std::size_t& commit_bytes);

  KeyTable& keys_;
  Backlog& backlog_;
  ChangeSet& changes_;
  const KeyScheduler& scheduler_;
  RetryExecutor& retries_;
  RecordRemover& remover_;

  std::size_t max_activated_count_;
  bool loading_;
  bool round_open_ = false;
  std::set<ledger::SequenceNumber> deferred_;
  /// Of the entries whose copies are being written.
  std::map<ledger::SequenceNumber, Order> orders_;
};

}  // namespace layby::subscription
