#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include <gtest/gtest.h>

#include "broker/kafka/protocol/session.hpp"
#include "broker/wire.hpp"
#include "support/brokers.hpp"

/// Requests with which a test joins or leaves a Streams-protocol or share group.
namespace layby::test {

inline constexpr std::int32_t join_epoch = 0;
inline constexpr std::int32_t leave_epoch = -1;

inline void write_single_item_array(broker::wire::Writer& out, const std::string& item) {
  out.write_varint(2);
  out.write_compact(item);
}

inline broker::kafka::protocol::Request make_share_heartbeat(const std::string& group, const std::string& topic,
                                                             std::int32_t epoch) {
  broker::kafka::protocol::Request request{.api = 76, .version = 1, .flexible = true};
  broker::wire::Writer out{request.body};
  out.write_compact(group);
  out.write_compact("member");
  out.write_integer(epoch);
  out.write_compact(std::nullopt);  // rack
  write_single_item_array(out, topic);
  out.write_varint(0);  // tagged fields
  return request;
}

inline broker::kafka::protocol::Request make_streams_heartbeat(const std::string& group, const std::string& topic,
                                                               std::int32_t epoch) {
  broker::kafka::protocol::Request request{.api = 88, .version = 0, .flexible = true};
  broker::wire::Writer out{request.body};
  out.write_compact(group);
  out.write_compact("member");
  out.write_integer(epoch);
  out.write_integer(std::int32_t{0});                                         // endpoint information epoch
  out.write_compact(std::nullopt);                                            // instance
  out.write_compact(std::nullopt);                                            // rack
  out.write_integer(std::int32_t{60'000});                                    // rebalance timeout
  out.write_integer(static_cast<std::int8_t>(epoch == join_epoch ? 1 : -1));  // whether a topology follows
  if (epoch == join_epoch) {
    out.write_integer(std::int32_t{0});  // topology epoch
    write_single_item_array(out, "subtopology");
    write_single_item_array(out, topic);
    request.body.append(5, '\1');  // the subtopology's other arrays, empty
    request.body.append(2, '\0');  // tagged fields of the subtopology and the topology
  }
  request.body.append(3, '\1');  // active, standby and warm-up tasks, empty
  out.write_compact("process");
  out.write_integer(std::int8_t{-1});  // user endpoint
  request.body.append(5, '\0');        // three null arrays, no shutdown, and tagged fields
  return request;
}

inline void send_heartbeat(const broker::kafka::protocol::Request& request) {
  const std::string address = get_kafka_address();
  const broker::kafka::Cluster cluster{{{"bootstrap.servers", address}}, {}};
  broker::kafka::Session session{{"127.0.0.1", std::stoi(address.substr(address.find(':') + 1))},
                                 cluster.get_settings(),
                                 broker::kafka::Deadline{std::chrono::minutes{1}}};
  const std::string response = session.send_request(request);
  broker::wire::Reader in{response, "a heartbeat response"};
  in.read_integer<std::int32_t>();  // throttle time
  const auto error_code = in.read_integer<std::int16_t>();
  ASSERT_EQ(error_code, 0) << in.read_compact().value_or("");
}

}  // namespace layby::test
