#include "broker/embedded/log.hpp"

#include <format>
#include <map>

#include "broker/embedded/chunk.hpp"
#include "broker/partitioner.hpp"
#include "broker/validation.hpp"

namespace layby::broker::embedded {
namespace {

/// Collects the records of one append to one topic into chunks.
class TopicAppender {
 public:
  TopicAppender(Database& database, const std::string& name, Time now)
      : database_(database), name_(name), topic_(get_topic_row(database, name)), now_(now) {}

  Offset add(const Record& record) {
    check_record(record);
    check_record_for_topic(record, topic_.settings);
    Tail& tail = get_tail(select_partition(record));
    tail.chunk.add(record, tail.end, record.timestamp.value_or(now_));
    if (tail.chunk.is_full()) store_chunk(tail);
    return tail.end++;
  }

  void finish() {
    for (auto& [number, tail] : tails_) {
      if (tail.chunk.count > 0) store_chunk(tail);
      database_.execute("UPDATE partitions SET end_offset = ? WHERE id = ?", tail.end, tail.partition_id);
    }
  }

 private:
  struct Tail {
    std::int64_t partition_id = 0;
    Offset end = 0;
    Chunk chunk;
  };

  // As in Kafka's producers, records without a key go to one partition for a short time.
  [[nodiscard]] Partition select_partition(const Record& record) const {
    if (record.partition) return *record.partition;
    if (record.key) return get_key_partition(*record.key, topic_.info.partition_count);
    return get_key_partition(std::to_string(now_.time_since_epoch().count()), topic_.info.partition_count);
  }

  Tail& get_tail(Partition number) {
    if (const auto existing = tails_.find(number); existing != tails_.end()) return existing->second;
    const PartitionRow row = get_partition_row(database_, {name_, number});
    return tails_[number] = {.partition_id = row.id, .end = row.bounds.end};
  }

  void store_chunk(Tail& tail) {
    database_.execute("INSERT INTO chunks VALUES (?, ?, ?, ?, ?)", tail.partition_id, tail.chunk.end,
                      now_.time_since_epoch().count(), tail.chunk.max_timestamp.time_since_epoch().count(),
                      core::sqlite::Blob{tail.chunk.bytes});
    tail.chunk = {};
  }

  Database& database_;
  std::string name_;
  TopicRow topic_;
  Time now_;
  std::map<Partition, Tail> tails_;
};

}  // namespace

std::optional<TopicRow> find_topic_row(Database& database, const std::string& name) {
  check_topic_name(name);
  auto row = database.query("SELECT id, partitions, compacted, retention_ms FROM topics WHERE name = ?", name);
  if (!row.step()) return std::nullopt;
  return TopicRow{
      .info = {.id = std::string{row.get_bytes(0)}, .partition_count = static_cast<int>(row.get_integer(1))},
      .settings = {
          .compacted = row.get_integer(2) != 0, .expires = !row.is_null(3), .max_record_bytes = max_record_bytes}};
}

TopicRow get_topic_row(Database& database, const std::string& name) {
  if (auto row = find_topic_row(database, name)) return *row;
  throw RefusedError(std::format("the topic {} does not exist; check its name, or create it", name));
}

std::optional<PartitionRow> find_partition_row(Database& database, const TopicPartition& partition) {
  auto row = database.query("SELECT id, start_offset, end_offset FROM partitions WHERE topic = ? AND number = ?",
                            partition.topic, partition.partition);
  if (!row.step()) return std::nullopt;
  return PartitionRow{.id = row.get_integer(0), .bounds = {.start = row.get_integer(1), .end = row.get_integer(2)}};
}

PartitionRow get_partition_row(Database& database, const TopicPartition& partition) {
  if (const auto row = find_partition_row(database, partition)) return *row;
  throw RefusedError(std::format("the topic {} has no partition {}: the highest is {}", partition.topic,
                                 partition.partition,
                                 get_topic_row(database, partition.topic).info.partition_count - 1));
}

std::vector<Offset> append_records(Database& database, std::span<const Record> records, Time now) {
  std::map<std::string_view, TopicAppender> appenders;
  std::vector<Offset> offsets;
  offsets.reserve(records.size());
  for (const Record& record : records) {
    offsets.push_back(appenders.try_emplace(record.topic, database, record.topic, now).first->second.add(record));
  }
  for (auto& [topic, appender] : appenders) appender.finish();
  return offsets;
}

void advance_start_offset(Database& database, std::int64_t partition_id, Offset offset) {
  database.execute("DELETE FROM chunks WHERE partition = ? AND end_offset <= ?", partition_id, offset);
  database.execute("UPDATE partitions SET start_offset = max(start_offset, ?) WHERE id = ?", offset, partition_id);
}

}  // namespace layby::broker::embedded
