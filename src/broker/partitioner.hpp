#pragma once

#include <cstdint>
#include <string_view>

#include "layby/record.hpp"

namespace layby::broker {

/// The partition that Kafka's Java producer selects for `key`. Throws ConfigError if `partitions` is below 1.
Partition get_key_partition(std::string_view key, int partitions);

/// The default key hash of a producer library.
enum class KeyHash : std::uint8_t {
  murmur2,  ///< The Java client.
  crc32,    ///< librdkafka.
  fnv1a,    ///< Sarama.
};

/// The partition that `hash` selects for `key`. Requires `partition_count` >= 1.
Partition select_partition(KeyHash hash, std::string_view key, int partition_count);

}  // namespace layby::broker
