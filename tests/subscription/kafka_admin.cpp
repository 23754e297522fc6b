#include "subscription/kafka_admin.hpp"

#include <bit>
#include <cstdint>
#include <memory>
#include <stdexcept>

#include "broker/kafka/admin.hpp"
#include "broker/kafka/protocol/session.hpp"
#include "broker/wire.hpp"
#include "support/brokers.hpp"

namespace layby::subscription {
namespace {

using broker::wire::Writer;
using std::int16_t;
using std::int32_t;
using std::int8_t;

/// Sends version 0 of a request whose response starts with a throttle time and one result's error code.
void send_request(int16_t api, const std::string& body) {
  using namespace broker::kafka;
  const auto cluster = std::make_shared<broker::kafka::Cluster>(
      KafkaSettings{{"bootstrap.servers", test::get_kafka_address()}}, LogSink{});
  Session session{Admin{cluster}.list_brokers().front(), cluster->get_settings(), Deadline{Duration{60'000}}};
  const std::string response = session.send_request({.api = api, .body = body});
  broker::wire::Reader reader{response, "the response"};
  reader.read_bytes(2 * sizeof(int32_t));
  if (const auto code = reader.read_integer<int16_t>(); code != 0) {
    throw std::runtime_error("api=" + std::to_string(api) + " failed with error_code=" + std::to_string(code));
  }
}

}  // namespace

void set_topic_config(const std::string& topic, const std::string& name, const std::string& value) {
  constexpr int16_t incremental_alter_configs_api = 44;
  constexpr int8_t topic_resource = 2;
  constexpr int8_t set_operation = 0;
  std::string body;
  Writer writer{body};
  writer.write_integer<int32_t>(1);  // resources
  writer.write_integer(topic_resource);
  writer.write_sized<int16_t>(topic);
  writer.write_integer<int32_t>(1);  // configs
  writer.write_sized<int16_t>(name);
  writer.write_integer(set_operation);
  writer.write_sized<int16_t>(value);
  writer.write_integer<int8_t>(0);  // validate_only
  send_request(incremental_alter_configs_api, body);
}

void set_produce_quota(const std::string& client_id, std::optional<double> bytes_per_second) {
  constexpr int16_t alter_client_quotas_api = 49;
  std::string body;
  Writer writer{body};
  writer.write_integer<int32_t>(1);  // entries
  writer.write_integer<int32_t>(1);  // entity components
  writer.write_sized<int16_t>("client-id");
  writer.write_sized<int16_t>(client_id);
  writer.write_integer<int32_t>(1);  // operations
  writer.write_sized<int16_t>("producer_byte_rate");
  writer.write_integer(std::bit_cast<std::int64_t>(bytes_per_second.value_or(0)));
  writer.write_integer<int8_t>(bytes_per_second ? 0 : 1);  // remove
  writer.write_integer<int8_t>(0);                         // validate_only
  send_request(alter_client_quotas_api, body);
}

}  // namespace layby::subscription
