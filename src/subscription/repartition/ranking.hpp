#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "layby/record.hpp"
#include "ledger/formats.hpp"

/// Pure functions on which all nodes must agree, so that two shards never wait for each other on one key.
namespace layby::subscription {

std::uint64_t hash_fingerprint(std::string_view fingerprint);
/// `key` is a record's whole key.
std::uint64_t hash_record_key(std::string_view key);

/// The stored Repartition of `topic`, or a complete one with its first known partition count.
ledger::Repartition get_repartition(const ledger::Checkpoint& checkpoint, const ledger::KnownTopic& topic);

/// The state that follows `current` once the topic has `topic_id` and `partitions`. `boundaries` are the offsets that
/// were confirmed under `current`. The caller sets `detected_at` and `detection_offsets`.
ledger::Repartition begin_repartition(ledger::Repartition current, std::string topic_id, int partitions,
                                      std::vector<ledger::PartitionBoundary> boundaries);

bool precedes_boundary(const ledger::Repartition& repartition, Partition partition, Offset offset);

/// Returns the hash whose remainder is the partition that Kafka's default partitioner, murmur2, chooses for `key`.
int compute_partitioner_hash(std::string_view key);

/// Recomputes the period and the producer's partition count of `rank`. `repartition` is that of the record's shard.
void update_rank(ledger::RecordRank& rank, const ledger::Repartition& repartition, int partitioner_hash);

/// `record` must have a key, and belong to the shard that stored `repartition`.
ledger::RecordRank rank_record(const ledger::Repartition& repartition, Partition partition, const RecordView& record);

/// The rank of every record of `shard` at or after the final offsets. Such records of different shards have no order,
/// so one rank per shard lets a shard drain its entry without alternating with another shard.
ledger::RecordRank get_final_rank(const ledger::Repartition& repartition, Partition shard);

}  // namespace layby::subscription
