#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "layby/delivery.hpp"
#include "ledger/formats.hpp"

/// The values of the held and archive topics, which are stored in chunks.
namespace layby::ledger {

/// Identifies a held record by its parking and its index in that.
struct HeldRecordId {
  SequenceNumber parking{};
  std::uint64_t index = 0;

  auto operator<=>(const HeldRecordId&) const = default;
};

/// "PARKING/INDEX", the name of the record's chunks.
std::string format_held_name(const HeldRecordId& slot);

/// Throws FormatError.
HeldRecordId parse_held_name(std::string_view name);

/// Marks a record that came from a dead-letter topic.
struct ImportMetadata {
  /// Its failure reason, if a draining key must park again at this record because the previous one was not imported.
  std::optional<std::string> park_reason;
};

/// Encodes a whole source record. Of `origin` it stores the topic, its id, the partition and the correction.
std::string encode_held(const Origin& origin, const RecordView& record,
                        const std::optional<ImportMetadata>& imported = {});

/// The source partition and offset of a held record, without the cost of decoding the rest. Throws FormatError.
std::pair<Partition, Offset> decode_held_position(std::string_view bytes);

/// A decoded held record, which owns the bytes that `record()` points into.
class HeldRecord {
 public:
  /// Throws FormatError.
  explicit HeldRecord(std::string bytes);
  HeldRecord(const HeldRecord&) = delete;
  HeldRecord& operator=(const HeldRecord&) = delete;

  [[nodiscard]] const RecordView& record() const { return record_; }
  [[nodiscard]] Record copy() const { return record_.copy(origin.topic, origin.partition); }

  Origin origin;
  std::optional<ImportMetadata> imported;

 private:
  std::string bytes_;
  std::vector<HeaderView> headers_;
  RecordView record_;
};

/// The name of a skipped or replaced record's chunks in the archive.
std::string format_archive_name(Partition shard, const HeldRecordId& slot, const PendingRemoval& skip);

/// JSON, so that any Kafka tool can read the archive.
std::string encode_archived(const Record& record, std::string_view parked_id, const Entry& entry, Time at);

}  // namespace layby::ledger
