#pragma once

#include <string>

/// Operations of other Kafka clients on a source topic, which broker::Backend does not offer.
namespace layby::subscription {

void grow_topic(const std::string& topic, int partitions);

/// Writes one record to partition 0, in a transaction of its own.
void write_in_transaction(const std::string& topic, const std::string& value, bool commit);

/// Writes one record to partition 0, compressed, so that it may be larger than the topic's limit.
void write_compressed(const std::string& topic, const std::string& value);

/// Writes one record with `count` empty headers to partition 0. Its key is the first character of `value`.
void write_empty_headers(const std::string& topic, std::string value, int count);

}  // namespace layby::subscription
