#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "layby/clock.hpp"
#include "ledger/chunks.hpp"

/// Decodes the output of `encode_archived`.
namespace layby::ledger {

/// An archived record without its payload.
struct ArchivedRecordHeader {
  std::string entry_id;
  std::string cause;
  std::string by;
  Time at;
  std::string topic;
  Partition partition = 0;
  Offset offset = 0;
  std::optional<std::string> key;
};

/// None for a record that layby did not write, so that readers can skip it.
std::optional<ChunkKey> try_parse_chunk_key(const RecordView& record);

/// `topic` and `offset` locate the record in error messages. Throws FormatError.
ArchivedRecordHeader decode_archived(std::string_view bytes, std::string_view topic, Offset offset);

}  // namespace layby::ledger
