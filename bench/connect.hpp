#pragma once

#include <string>

#include "layby/broker.hpp"

namespace layby::bench {

/// A program's BROKER is the absolute path of an embedded broker's file, or else the address of Kafka.
inline Broker connect(const std::string& broker, KafkaSettings settings = {}) {
  settings.emplace_back("bootstrap.servers", broker);
  return broker.starts_with('/') ? embedded(broker) : kafka(settings);
}

}  // namespace layby::bench
