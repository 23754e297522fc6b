#include "subscription/raw_kafka.hpp"

#include <array>
#include <map>
#include <memory>
#include <stdexcept>

#include <librdkafka/rdkafka.h>

#include "support/brokers.hpp"

namespace layby::subscription {
namespace {

constexpr int timeout_ms = 60'000;
using Client = std::unique_ptr<rd_kafka_t, decltype(&rd_kafka_destroy)>;

Client make_producer(std::map<std::string, std::string> settings) {
  settings["bootstrap.servers"] = test::get_kafka_address();
  rd_kafka_conf_t* conf = rd_kafka_conf_new();
  for (const auto& [name, value] : settings) rd_kafka_conf_set(conf, name.c_str(), value.c_str(), nullptr, 0);
  return {rd_kafka_new(RD_KAFKA_PRODUCER, conf, nullptr, 0), rd_kafka_destroy};
}

void throw_on_error(rd_kafka_resp_err_t code) {
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) throw std::runtime_error(rd_kafka_err2str(code));
}

void throw_on_error(rd_kafka_error_t* error) {
  const rd_kafka_resp_err_t code = rd_kafka_error_code(error);
  rd_kafka_error_destroy(error);
  throw_on_error(code);
}

void write_record(const Client& client, const std::string& name, std::string value) {
  const std::unique_ptr<rd_kafka_topic_t, decltype(&rd_kafka_topic_destroy)> topic{
      rd_kafka_topic_new(client.get(), name.c_str(), nullptr), rd_kafka_topic_destroy};
  if (rd_kafka_produce(topic.get(), 0, RD_KAFKA_MSG_F_COPY, value.data(), value.size(), value.data(), 1, nullptr) !=
      0) {
    throw_on_error(rd_kafka_last_error());
  }
  throw_on_error(rd_kafka_flush(client.get(), timeout_ms));
}

}  // namespace

void grow_topic(const std::string& topic, int partitions) {
  const Client client = make_producer({});
  std::array<char, 256> error{};
  rd_kafka_NewPartitions_t* request = rd_kafka_NewPartitions_new(topic.c_str(), partitions, error.data(), error.size());
  rd_kafka_queue_t* queue = rd_kafka_queue_new(client.get());
  rd_kafka_CreatePartitions(client.get(), &request, 1, nullptr, queue);
  rd_kafka_event_t* result = rd_kafka_queue_poll(queue, -1);
  const rd_kafka_resp_err_t code = rd_kafka_event_error(result);
  rd_kafka_event_destroy(result);
  rd_kafka_queue_destroy(queue);
  rd_kafka_NewPartitions_destroy(request);
  throw_on_error(code);
}

void write_in_transaction(const std::string& topic, const std::string& value, bool commit) {
  const Client client = make_producer({{"transactional.id", topic}});
  throw_on_error(rd_kafka_init_transactions(client.get(), timeout_ms));
  throw_on_error(rd_kafka_begin_transaction(client.get()));
  write_record(client, topic, value);
  throw_on_error(commit ? rd_kafka_commit_transaction(client.get(), -1) : rd_kafka_abort_transaction(client.get(), -1));
}

void write_compressed(const std::string& topic, const std::string& value) {
  write_record(make_producer({{"compression.type", "zstd"}, {"message.max.bytes", "100000000"}}), topic, value);
}

void write_empty_headers(const std::string& topic, std::string value, int count) {
  const Client client = make_producer({});
  rd_kafka_headers_t* headers = rd_kafka_headers_new(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) rd_kafka_header_add(headers, "", 0, nullptr, 0);
  const auto fields = std::to_array<rd_kafka_vu_t>({{RD_KAFKA_VTYPE_TOPIC, {.cstr = topic.c_str()}},
                                                    {RD_KAFKA_VTYPE_PARTITION, {.i32 = 0}},
                                                    {RD_KAFKA_VTYPE_KEY, {.mem = {value.data(), 1}}},
                                                    {RD_KAFKA_VTYPE_VALUE, {.mem = {value.data(), value.size()}}},
                                                    {RD_KAFKA_VTYPE_HEADERS, {.headers = headers}}});
  throw_on_error(rd_kafka_produceva(client.get(), fields.data(), fields.size()));
  throw_on_error(rd_kafka_flush(client.get(), timeout_ms));
}

}  // namespace layby::subscription
