#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "broker/kafka/cluster.hpp"

namespace layby::broker::kafka {

/// A TCP or TLS connection to one broker. Not thread-safe. Every call throws KafkaException on failure or timeout.
class Socket {
 public:
  Socket(const Endpoint& endpoint, const Settings& settings, const Deadline& deadline);
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket();

  /// Replaces the deadline, for the calls that follow.
  void set_deadline(const Deadline& deadline);
  void write(std::string_view bytes);
  std::string read(std::size_t count);

 private:
  struct Stream;
  std::unique_ptr<Stream> stream_;
};

}  // namespace layby::broker::kafka
