#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ledger/imports.hpp"

namespace layby::importer {

/// The parsed headers of a dead letter of Spring Kafka, Kafka Connect or Kafka Streams. The views point
/// into the record.
struct DeadLetterMetadata {
  ledger::PartitionOffset source;
  Time timestamp;
  /// The consumer group or connector that dead-lettered the record, if a header names it.
  std::optional<std::string> consumer;
  std::string reason;
  /// The record's own headers.
  std::vector<HeaderView> headers;
};

/// Throws FormatError, with the same message for all records that have the same defect.
DeadLetterMetadata parse_dead_letter(const RecordView& record);

}  // namespace layby::importer
