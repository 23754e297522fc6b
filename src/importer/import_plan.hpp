#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "importer/dead_letter_router.hpp"
#include "importer/dead_letter_sorter.hpp"
#include "importer/import_options.hpp"
#include "importer/origin_resolver.hpp"

namespace layby::importer {

/// Counts of the dead letters that have not been imported yet.
struct ImportSummary {
  /// A group of records, and the position of its first one.
  struct RecordGroup {
    std::uint64_t count = 0;
    Partition partition = 0;
    Offset offset = 0;
  };

  /// The number of records to import.
  std::uint64_t record_count = 0;
  /// Those records by source topic, and by consumer group or connector.
  std::map<std::string, RecordGroup> topics;
  std::map<std::string, RecordGroup> consumers;

  std::uint64_t duplicate_count = 0;
  std::uint64_t other_consumer_count = 0;
  /// The records that cannot be imported, by reason.
  std::map<std::string, RecordGroup> unusable;
};

/// The dead letters that each shard has yet to import, sorted and cut into batches. For one thread.
class ImportPlan {
 public:
  struct Batch {
    ledger::ImportBatch content;
    /// The source position of the last letter of the round so far.
    std::optional<ledger::PartitionOffset> last;
  };

  /// Reads the dead-letter topic from the shards' marks up to `end_offsets`, which is indexed by partition.
  ImportPlan(broker::Backend& backend, const ImportOptions& options, const ImportProgressReader& ledger,
             const ledger::Offsets& end_offsets, const ProgressCallback& progress);

  [[nodiscard]] const ImportSummary& get_summary() const { return summary_; }
  [[nodiscard]] const DeadLetterRouter& get_router() const { return router_; }
  /// Whether the shards' marks are still those from which the plan was made.
  [[nodiscard]] bool is_current() const;
  [[nodiscard]] bool has_batches(Partition shard) const { return !shards_[shard].rounds.empty(); }
  /// Requires `has_batches(shard)`.
  Batch take_batch(Partition shard);

 private:
  /// A range of the dead-letter topic whose letters a shard imports in source order.
  struct Round {
    ledger::Offsets from;
    ledger::Offsets to;
    /// The last letter that the shard has stored, or that has been taken for it.
    std::optional<ledger::PartitionOffset> last;
    int number = 0;
  };
  struct ShardPlan {
    ledger::ImportProgress mark;
    /// The round that an interrupted import began, if any, and one for the newer letters.
    std::deque<Round> rounds;
  };

  void plan_rounds(const ledger::Offsets& end_offsets);
  void add_letter(Partition partition, const RecordView& record);

  const ImportOptions& options_;
  const ImportProgressReader& ledger_;
  DeadLetterRouter router_;
  OriginResolver origins_;
  DeadLetterSorter sorter_;
  std::vector<ShardPlan> shards_;
  ImportSummary summary_;
};

}  // namespace layby::importer
