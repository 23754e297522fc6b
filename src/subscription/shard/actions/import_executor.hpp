#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "ledger/held.hpp"
#include "ledger/imports.hpp"
#include "ledger/state.hpp"
#include "subscription/shard/actions/held_record_sorter.hpp"
#include "subscription/shard/backlog.hpp"
#include "subscription/shard/cached_clock.hpp"
#include "subscription/shard/change_set.hpp"
#include "subscription/shard/key_table.hpp"
#include "subscription/shard/ledger_writer.hpp"

namespace layby::subscription {

/// Stores one batch of dead letters at a time, over as many commits as it needs. Each commit also has the import mark
/// that covers its letters. Guarded by the shard's lock.
class ImportExecutor {
 public:
  ImportExecutor(const ledger::State& committed, const CachedClock& clock, KeyTable& keys, Backlog& backlog,
                 ChangeSet& changes, HeldRecordSorter& sorter)
      : committed_(committed), clock_(clock), keys_(keys), backlog_(backlog), changes_(changes), sorter_(sorter) {}

  /// Requires `!is_active()`. A batch that is missing or malformed, or that would leave a gap, is dropped without an
  /// answer: its sender sees that the command cursor has passed it and that the mark has not moved.
  void accept_batch(const std::optional<std::string>& encoded_batch, Offset command_offset);
  /// While true, the stored command cursor stays at `get_command_offset()`.
  [[nodiscard]] bool is_active() const { return import_.has_value(); }
  [[nodiscard]] Offset get_command_offset() const { return import_->command_offset; }

  /// Adds the next letters, if any, to the commit that is being built.
  void write_letters(std::vector<Record>& records, const LedgerWriter& writer);
  /// Ends the import if it has no more letters to write.
  void finish_if_written();

 private:
  struct Import {
    ledger::ImportBatch batch;
    Offset command_offset = 0;
    std::size_t next_index = 0;
    bool written = false;
  };

  /// Returns false if the letter must wait for a later commit.
  bool hold_letter(const ledger::HeldRecord& record, const ledger::DeadLetter& letter, std::vector<Record>& records,
                   std::size_t& commit_bytes);
  KeyQueue& ensure_entry(const ledger::HeldRecord& record, const ledger::DeadLetter& letter);

  const ledger::State& committed_;
  const CachedClock& clock_;
  KeyTable& keys_;
  Backlog& backlog_;
  ChangeSet& changes_;
  HeldRecordSorter& sorter_;

  std::optional<Import> import_;
};

}  // namespace layby::subscription
