#include "subscription/repartition/ranking.hpp"

#include <algorithm>
#include <cstddef>
#include <limits>
#include <span>
#include <utility>

#include <xxhash.h>

#include "broker/partitioner.hpp"
#include "core/topic_id.hpp"

namespace layby::subscription {
namespace {

bool is_below(std::span<const ledger::PartitionBoundary> boundaries, Partition partition, Offset offset) {
  const auto boundary = std::ranges::find(boundaries, partition, &ledger::PartitionBoundary::partition);
  return boundary != boundaries.end() && offset < boundary->offset;
}

// Returns the count at which murmur2 moved the key into the record's partition. If the key left and returned, the
// later count applies unless the record is known to precede it. Without a match it is the latest count.
int infer_producer_partitions(const ledger::Repartition& repartition, const ledger::RecordRank& rank, int hash) {
  const auto matches = [&](int count) { return count > 0 && hash % count == rank.partition; };
  const auto& growths = repartition.later_growths;
  int previous_count = repartition.previous_partition_count;
  int result = matches(previous_count) ? previous_count : 0;
  for (std::size_t index = 0; index <= growths.size(); ++index) {
    const int count = index < growths.size() ? growths[index].previous_partition_count : repartition.partition_count;
    if (result > 0 && index > 0 && is_below(growths[index - 1].boundaries, rank.partition, rank.offset)) break;
    if (matches(count) && !matches(previous_count)) result = count;
    previous_count = count;
  }
  return result > 0 ? result : repartition.partition_count;
}

}  // namespace

std::uint64_t hash_fingerprint(std::string_view fingerprint) {
  return XXH3_64bits(fingerprint.data(), fingerprint.size());
}

std::uint64_t hash_record_key(std::string_view key) {
  return hash_fingerprint(ledger::compute_fingerprint(ledger::make_entry_key(key)));
}

ledger::Repartition get_repartition(const ledger::Checkpoint& checkpoint, const ledger::KnownTopic& topic) {
  const auto stored = std::ranges::find(checkpoint.repartitions, topic.name, &ledger::Repartition::topic);
  if (stored != checkpoint.repartitions.end()) return *stored;
  return {.topic = topic.name, .topic_id = topic.id, .partition_count = topic.partition_count, .complete = true};
}

ledger::Repartition begin_repartition(ledger::Repartition current, std::string topic_id, int partitions,
                                      std::vector<ledger::PartitionBoundary> boundaries) {
  if (!core::is_same_topic(current.topic_id, topic_id)) {
    current.previous_partition_count = partitions;
    current.boundaries.clear();
    current.later_growths.clear();
  } else if (current.complete) {
    current.previous_partition_count = current.partition_count;
    current.boundaries = std::move(boundaries);
    current.later_growths.clear();
  } else {
    for (const ledger::PartitionBoundary& detected : current.detection_offsets) {
      const auto boundary = std::ranges::find(boundaries, detected.partition, &ledger::PartitionBoundary::partition);
      if (boundary != boundaries.end()) boundary->offset = std::max(boundary->offset, detected.offset);
    }
    current.later_growths.push_back({current.partition_count, std::move(boundaries)});
  }
  current.topic_id = std::move(topic_id);
  current.partition_count = partitions;
  current.entry_limits.clear();
  current.final_offsets.clear();
  current.complete = false;
  return current;
}

bool precedes_boundary(const ledger::Repartition& repartition, Partition partition, Offset offset) {
  return is_below(repartition.boundaries, partition, offset);
}

int compute_partitioner_hash(std::string_view key) {
  // The hash has 31 bits, so this modulus changes only its maximum value.
  return broker::get_key_partition(key, std::numeric_limits<int>::max());
}

void update_rank(ledger::RecordRank& rank, const ledger::Repartition& repartition, int partitioner_hash) {
  using enum ledger::RecordRank::Period;
  rank.period = precedes_boundary(repartition, rank.partition, rank.offset) ? before_change : undetermined;
  rank.producer_partitions = infer_producer_partitions(repartition, rank, partitioner_hash);
}

ledger::RecordRank rank_record(const ledger::Repartition& repartition, Partition partition, const RecordView& record) {
  ledger::RecordRank rank{.timestamp = record.timestamp, .partition = partition, .offset = record.offset};
  update_rank(rank, repartition, compute_partitioner_hash(*record.key));
  return rank;
}

ledger::RecordRank get_final_rank(const ledger::Repartition& repartition, Partition shard) {
  return {.period = ledger::RecordRank::Period::after_change, .timestamp = repartition.detected_at, .partition = shard};
}

}  // namespace layby::subscription
