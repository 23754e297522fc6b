#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "layby/record.hpp"
#include "ledger/partition_offset.hpp"

/// The batches that an import sends to a shard, and the progress that the shard stores.
///
/// A dead-letter topic is imported in rounds. A round is a range of its offsets in each partition, and its records come
/// in the order of their source positions. So one position records a round's progress, for any importer.
namespace layby::ledger {

inline constexpr std::string_view import_prefix = "import/";

/// An offset for each partition of a dead-letter topic. A missing one is 0.
using Offsets = std::vector<Offset>;

/// A shard's progress in importing one dead-letter topic.
struct ImportProgress {
  /// The end of the last completed round.
  Offsets completed_offsets;
  /// The end of the current round. Empty if there is none.
  Offsets target_offsets;
  /// The last imported record of the current round.
  std::optional<PartitionOffset> last_position;

  bool operator==(const ImportProgress&) const = default;
};

struct DeadLetter {
  /// Encoded by `encode_held`.
  std::string record;
  std::string reason;
  Time failed_at;
};

/// The payload of one parcel: consecutive records of a round, for one shard.
struct ImportBatch {
  /// The dead-letter topic's id.
  std::string topic_id;
  Offsets start_offsets;
  Offsets end_offsets;
  /// The round's record that precedes the first one of this batch.
  std::optional<PartitionOffset> previous_position;
  std::vector<DeadLetter> dead_letters;
  bool ends_round = false;

  /// True if a shard with `progress` can apply this batch without skipping a record.
  [[nodiscard]] bool is_contiguous_with(const ImportProgress& progress) const {
    return start_offsets == progress.completed_offsets &&
           (progress.target_offsets.empty() || end_offsets == progress.target_offsets) &&
           previous_position <= progress.last_position;
  }
};

std::string encode(const ImportProgress& progress);
std::string encode(const ImportBatch& batch);

/// These throw FormatError.
ImportProgress decode_import_progress(std::string_view bytes);
ImportBatch decode_import_batch(std::string_view bytes);

}  // namespace layby::ledger
