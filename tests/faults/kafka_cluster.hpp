#pragma once

#include <deque>
#include <string>

#include "faults/server.hpp"
#include "support/temp_directory.hpp"

namespace layby::faults {

/// Three Kafka brokers on the loopback interface, with three copies of everything and two that must be in sync.
class KafkaCluster {
 public:
  /// Returns once all three serve.
  KafkaCluster();

  /// For -b.
  [[nodiscard]] const std::string& address() const { return address_; }
  [[nodiscard]] std::deque<Server>& brokers() { return brokers_; }

 private:
  test::TempDirectory directory_;
  std::string address_;
  std::deque<Server> brokers_;
};

}  // namespace layby::faults
