#pragma once

#include <atomic>
#include <list>
#include <string>
#include <thread>

#include "core/mutex.hpp"
#include "support/socket.hpp"

namespace layby::test {

/// Presents the tests' Kafka as a broker without topic ids: it advertises only the API versions that have none.
class LegacyBrokerProxy {
 public:
  LegacyBrokerProxy();
  LegacyBrokerProxy(const LegacyBrokerProxy&) = delete;
  LegacyBrokerProxy& operator=(const LegacyBrokerProxy&) = delete;
  ~LegacyBrokerProxy();

  [[nodiscard]] std::string get_address() const { return "127.0.0.1:" + std::to_string(listener_.port()); }

  /// Closes every connection, as a restart does, and advertises all versions from then on.
  void upgrade();

 private:
  struct Connection {
    core::Descriptor client;
    core::Descriptor broker;
    std::jthread thread{};
  };

  void accept_connections();
  void forward(const Connection& connection) const;
  void close_connections();

  int broker_port_;
  Listener listener_;
  std::atomic<bool> is_upgraded_ = false;
  core::Mutex mutex_;
  std::list<Connection> connections_ LAYBY_GUARDED_BY(mutex_);
  std::jthread acceptor_;
};

}  // namespace layby::test
