#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "broker/kafka/protocol/messages.hpp"
#include "broker/kafka/protocol/socket.hpp"

namespace layby::broker::kafka {

/// A direct connection, for the requests that librdkafka lacks. Not thread-safe. Every call throws KafkaException.
class Session {
 public:
  Session(const Endpoint& endpoint, const Settings& settings, const Deadline& deadline);

  /// Kafka's major version, as inferred from the supported API versions.
  [[nodiscard]] int get_major_version() const { return major_version_; }

  void set_deadline(const Deadline& deadline) { socket_.set_deadline(deadline); }

  /// Does nothing without SASL. Throws RefusedError for a mechanism other than PLAIN and SCRAM.
  Session& log_in();
  /// Returns the response's body.
  std::string send_request(const protocol::Request& request);

 private:
  std::string authenticate(std::string_view message);

  const Settings& settings_;
  Socket socket_;
  std::int32_t correlation_id_ = 0;
  int major_version_;
};

}  // namespace layby::broker::kafka
