#include "system/legacy_broker_proxy.hpp"

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <utility>

#include <boost/algorithm/string/replace.hpp>
#include <sys/socket.h>

#include "broker/wire.hpp"
#include "support/brokers.hpp"

namespace layby::test {
namespace {

namespace wire = broker::wire;

constexpr std::int16_t api_versions_api = 18;
constexpr std::size_t length_size = 4;

/// Returns none once the connection is closed.
std::optional<std::string> receive_frame(const core::Descriptor& socket) {
  std::string frame(length_size, '\0');
  if (recv(socket.get(), frame.data(), length_size, MSG_WAITALL) != std::ssize(frame)) return std::nullopt;
  const auto length = wire::Reader{frame, "a frame"}.read_integer<std::uint32_t>();
  frame.resize(length_size + length);
  if (recv(socket.get(), &frame[length_size], length, MSG_WAITALL) != length) return std::nullopt;
  return frame;
}

bool send_frame(const core::Descriptor& socket, std::string_view frame) {
  return send(socket.get(), frame.data(), frame.size(), MSG_NOSIGNAL) == std::ssize(frame);
}

std::string encode_endpoint(int port) {
  std::string bytes = "127.0.0.1";
  wire::Writer{bytes}.write_integer<std::int32_t>(port);
  return bytes;
}

/// Lowers the maximum versions of Fetch and Metadata in an ApiVersions response.
void remove_versions_with_topic_ids(std::string& response, bool is_flexible) {
  static const std::map<std::int16_t, char> max_versions{{1, 12}, {3, 9}};
  wire::Reader in{response, "an ApiVersions response"};
  in.read_bytes(length_size + 6);  // correlation id and error code
  for (auto api_count = is_flexible ? in.read_varint() - 1 : in.read_integer<std::uint32_t>(); api_count > 0;
       --api_count) {
    const auto limit = max_versions.find(in.read_integer<std::int16_t>());
    in.read_bytes(4);  // minimum and maximum version
    if (limit != max_versions.end()) response[response.size() - in.get_remaining().size() - 1] = limit->second;
    if (is_flexible) in.read_varint();  // tagged fields
  }
}

}  // namespace

LegacyBrokerProxy::LegacyBrokerProxy()
    : broker_port_(std::stoi(get_kafka_address().substr(get_kafka_address().rfind(':') + 1))),
      acceptor_([this] { accept_connections(); }) {}

LegacyBrokerProxy::~LegacyBrokerProxy() {
  listener_.shut_down();
  acceptor_.join();
  close_connections();
}

void LegacyBrokerProxy::upgrade() {
  is_upgraded_ = true;
  close_connections();
}

void LegacyBrokerProxy::close_connections() {
  const core::Lock lock{mutex_};
  for (const Connection& connection : connections_) {
    shutdown(connection.client.get(), SHUT_RDWR);
    shutdown(connection.broker.get(), SHUT_RDWR);
  }
  connections_.clear();
}

void LegacyBrokerProxy::accept_connections() {
  while (true) {
    core::Descriptor client = listener_.accept();
    if (client.get() < 0) return;
    const core::Lock lock{mutex_};
    Connection& connection = connections_.emplace_back(Connection{std::move(client), connect_loopback(broker_port_)});
    connection.thread = std::jthread{[this, &connection] {
      forward(connection);
      shutdown(connection.client.get(), SHUT_RDWR);
    }};
  }
}

// Kafka handles one request of a connection at a time, and layby sends none without a response.
void LegacyBrokerProxy::forward(const Connection& connection) const {
  while (const auto request = receive_frame(connection.client)) {
    wire::Reader header{std::string_view{*request}.substr(length_size), "a request"};
    const auto api = header.read_integer<std::int16_t>();
    const auto version = header.read_integer<std::int16_t>();
    auto response = send_frame(connection.broker, *request) ? receive_frame(connection.broker) : std::nullopt;
    if (!response) return;
    if (api == api_versions_api && !is_upgraded_) remove_versions_with_topic_ids(*response, version >= 3);
    boost::replace_all(*response, encode_endpoint(broker_port_), encode_endpoint(listener_.port()));
    if (!send_frame(connection.client, *response)) return;
  }
}

}  // namespace layby::test
