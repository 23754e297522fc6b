// Usage: bare BROKER TOPIC PARTITIONS RECORDS
// The limit for any consumer on librdkafka: its batch API in one loop, with no ordering, handler or commit.

#include <array>
#include <print>
#include <stdexcept>
#include <string>
#include <vector>

#include <librdkafka/rdkafka.h>

#include "record_counter.hpp"

int main(int argc, char** argv) {
  const std::vector<std::string> args{argv + 1, argv + argc};
  layby::bench::RecordCounter counter{std::stoull(args.at(3))};

  std::array<char, 512> error{};
  rd_kafka_conf_t* conf = rd_kafka_conf_new();
  for (const auto& [name, value] : {std::pair{"bootstrap.servers", args.at(0).c_str()},
                                    {"group.id", "bare"},
                                    {"enable.auto.commit", "false"},
                                    {"enable.auto.offset.store", "false"},
                                    {"fetch.queue.backoff.ms", "1"}}) {
    if (rd_kafka_conf_set(conf, name, value, error.data(), error.size()) != RD_KAFKA_CONF_OK) {
      throw std::runtime_error(error.data());
    }
  }
  rd_kafka_t* consumer = rd_kafka_new(RD_KAFKA_CONSUMER, conf, error.data(), error.size());
  if (consumer == nullptr) throw std::runtime_error(error.data());

  rd_kafka_topic_partition_list_t* partitions = rd_kafka_topic_partition_list_new(0);
  for (int partition = 0; partition < std::stoi(args.at(2)); ++partition) {
    rd_kafka_topic_partition_list_add(partitions, args.at(1).c_str(), partition)->offset = 0;
  }
  rd_kafka_assign(consumer, partitions);
  rd_kafka_topic_partition_list_destroy(partitions);

  rd_kafka_queue_t* queue = rd_kafka_queue_get_consumer(consumer);
  std::array<rd_kafka_message_t*, 1000> messages{};
  for (bool done = false; !done;) {
    const auto count = rd_kafka_consume_batch_queue(queue, 10, messages.data(), messages.size());
    for (ssize_t i = 0; i < count; ++i) {
      if (messages[i]->err != RD_KAFKA_RESP_ERR_NO_ERROR)
        throw std::runtime_error(rd_kafka_message_errstr(messages[i]));
      done = counter.add(messages[i]->offset) || done;
      rd_kafka_message_destroy(messages[i]);
    }
  }
  std::println("{{{}}}", counter.format_json_fields());
  rd_kafka_queue_destroy(queue);
  rd_kafka_destroy(consumer);
}
