#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "broker/backend.hpp"
#include "broker/embedded/store.hpp"

/// Topics and their records, inside a transaction that the caller holds.
namespace layby::broker::embedded {

inline constexpr std::size_t max_record_bytes = 1024 * 1024;

struct TopicRow {
  TopicInfo info;
  TopicSettings settings;
};

struct PartitionRow {
  /// Never reused, even by a topic of the same name.
  std::int64_t id = 0;
  Bounds bounds;
};

std::optional<TopicRow> find_topic_row(Database& database, const std::string& name);
/// Throws RefusedError if there is none.
TopicRow get_topic_row(Database& database, const std::string& name);

std::optional<PartitionRow> find_partition_row(Database& database, const TopicPartition& partition);
/// Throws RefusedError if there is none.
PartitionRow get_partition_row(Database& database, const TopicPartition& partition);

/// Throws RefusedError for a record that Kafka would reject.
std::vector<Offset> append_records(Database& database, std::span<const Record> records, Time now);

/// Deletes the records below `offset`.
void advance_start_offset(Database& database, std::int64_t partition_id, Offset offset);

}  // namespace layby::broker::embedded
