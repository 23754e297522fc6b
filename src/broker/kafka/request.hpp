#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <span>
#include <string>

#include "broker/backend.hpp"
#include "broker/kafka/client.hpp"

namespace layby::broker::kafka {

using Options = rd_kafka_AdminOptions_t;
using Offsets = std::map<TopicPartition, Offset>;

/// One of librdkafka's admin requests.
struct Request {
  OperationContext context;
  std::function<void(Options*, rd_kafka_queue_t*)> send;
  std::function<KafkaError(rd_kafka_event_t*)> read;
  /// The timeout of one attempt. librdkafka would wait for a dead broker even after another has replaced it.
  Duration attempt_timeout{2'000};

  /// Sends the request once. `client` must be the one that `send` uses.
  [[nodiscard]] KafkaError send_once(const Client& client, const Deadline& deadline) const;
};

/// Returns one of librdkafka's result arrays as a span.
template <class Getter, class Result>
auto get_items(Getter getter, Result* result) {
  std::size_t count = 0;
  auto* first = getter(result, &count);
  return std::span{first, count};
}

PartitionList make_partition_list(const Offsets& offsets);

/// Copies the list into `offsets`, up to the first partition that has an error, and returns that.
KafkaError collect_offsets(const rd_kafka_topic_partition_list_t* list, Offsets& offsets);

}  // namespace layby::broker::kafka
