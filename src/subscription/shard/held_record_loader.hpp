#pragma once

#include <cstdint>
#include <string_view>

#include "ledger/state.hpp"
#include "subscription/shard/actions/held_record_sorter.hpp"
#include "subscription/shard/backlog.hpp"
#include "subscription/shard/change_set.hpp"
#include "subscription/shard/key_scheduler.hpp"
#include "subscription/shard/key_table.hpp"

namespace layby::subscription {

/// Accepts the records of the held topic after a takeover, and schedules each entry when its head record arrives.
/// Guarded by the shard's lock.
class HeldRecordLoader {
 public:
  HeldRecordLoader(const ledger::State& committed, KeyTable& keys, Backlog& backlog, ChangeSet& changes,
                   KeyScheduler& scheduler, HeldRecordSorter& sorter)
      : committed_(committed),
        keys_(keys),
        backlog_(backlog),
        changes_(changes),
        scheduler_(scheduler),
        sorter_(sorter),
        unloaded_count_(committed.held_count()),
        loading_(unloaded_count_ > 0) {}

  /// Ignores a record that is no longer held.
  void load_record(const ledger::HeldRecordId& slot, std::string_view encoded_record);
  /// The held topic has been read to its end.
  void finish_loading();

  [[nodiscard]] bool is_loading() const { return loading_; }
  /// The held records that the held topic lacks. 0 while loading.
  [[nodiscard]] std::uint64_t count_missing_records() const { return loading_ ? 0 : unloaded_count_; }

 private:
  [[nodiscard]] bool is_replaced(const ledger::HeldRecordId& slot, std::string_view encoded_record) const;

  const ledger::State& committed_;
  KeyTable& keys_;
  Backlog& backlog_;
  ChangeSet& changes_;
  KeyScheduler& scheduler_;
  HeldRecordSorter& sorter_;

  std::uint64_t unloaded_count_;
  bool loading_;
};

}  // namespace layby::subscription
