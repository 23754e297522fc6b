#include "broker/partitioner.hpp"

#include <format>

#include <librdkafka/rdkafka.h>

#include "layby/error.hpp"

namespace layby::broker {

Partition get_key_partition(std::string_view key, int partitions) {
  if (partitions < 1) throw ConfigError(std::format("partition_count={} is invalid: the minimum is 1", partitions));
  return rd_kafka_msg_partitioner_murmur2(nullptr, key.data(), key.size(), partitions, nullptr, nullptr);
}

Partition select_partition(KeyHash hash, std::string_view key, int partition_count) {
  const auto partitioner = hash == KeyHash::murmur2 ? rd_kafka_msg_partitioner_murmur2
                           : hash == KeyHash::crc32 ? rd_kafka_msg_partitioner_consistent
                                                    : rd_kafka_msg_partitioner_fnv1a;
  return partitioner(nullptr, key.data(), key.size(), partition_count, nullptr, nullptr);
}

}  // namespace layby::broker
