#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "broker/access_requirements.hpp"

namespace layby::broker {

enum class Access {
  allowed,
  denied,
  /// The topic does not exist yet, the broker does not report it, or the SASL mechanism does not allow the check.
  unknown,
};

struct BrokerReport {
  /// The advertised host and port.
  std::string address;
  /// Kafka's major version, as inferred from the supported API versions.
  int major_version = 0;
  /// The connection or version error, if there is one.
  std::optional<std::string> error{};
};

struct Transaction {
  Epoch epoch;
  /// By the broker's clock.
  Time start_time{};
};

/// Read-only queries that only Kafka supports. No call acquires an epoch. Thread-safe.
class Inspector {
 public:
  virtual ~Inspector() = default;

  /// A librdkafka property's value.
  [[nodiscard]] virtual std::string get_setting(const char* name) const = 0;
  virtual std::size_t count_brokers() = 0;
  /// Connects to each broker.
  virtual std::vector<BrokerReport> inspect_brokers() = 0;
  /// One result per element of `grants`, in the same order.
  virtual std::vector<Access> get_access_results(std::span<const Grant> grants) = 0;

  /// All the topic's properties, by Kafka's names.
  virtual std::map<std::string, std::string> get_topic_config(const std::string& name) = 0;
  /// The minimum over the topic's partitions.
  virtual int get_replica_count(const std::string& topic) = 0;
  /// Throws what `create_topic` would, but creates nothing.
  virtual void validate_create_topic(const TopicSpec& spec) = 0;

  /// The role's current epoch, and the start time of its latest transaction.
  virtual std::optional<Transaction> find_latest_transaction(const std::string& role) = 0;
};

/// Null unless the backend is Kafka.
inline Inspector* find_inspector(Backend& backend) { return dynamic_cast<Inspector*>(&backend); }

}  // namespace layby::broker
