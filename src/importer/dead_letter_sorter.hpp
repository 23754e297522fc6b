#pragma once

#include <optional>

#include "core/spill_file.hpp"
#include "ledger/imports.hpp"

namespace layby::importer {

/// Sorts dead letters by source position in a SpillFile. For one thread. A retry topic can deliver a key's failures out
/// of order, and a rebalance can deliver one twice.
class DeadLetterSorter {
 public:
  DeadLetterSorter();

  /// Returns false if the round has that source record already. Throws Error if the file cannot be written.
  bool add_letter(int round, const ledger::PartitionOffset& source, const ledger::DeadLetter& letter);

  /// Fills `batch` with about one commit's worth of the letters after `batch.after`. Returns the last one's position.
  std::optional<ledger::PartitionOffset> fill_batch(int round, ledger::ImportBatch& batch);

 private:
  core::SpillFile file_;
};

}  // namespace layby::importer
