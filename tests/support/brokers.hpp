#pragma once

#include <functional>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "broker/backend.hpp"
#include "layby/broker.hpp"
#include "support/temp_directory.hpp"

namespace layby::test {

enum class BrokerKind { embedded, kafka, simulated };

/// Set by the program that runs tests on the simulated broker.
inline std::function<Broker()> connect_simulated;

/// The host:port in LAYBY_TEST_KAFKA. Throws, and so fails the test, if it is not set.
std::string get_kafka_address();

/// Every committed record of a topic, partition by partition.
std::vector<Record> read_all(const Broker& broker, const std::string& topic);

/// A test that runs on each broker:
///
///     class Ledger : public test::BrokerTest {};
///     LAYBY_ON_BOTH_BROKERS(Ledger);
///     TEST_P(Ledger, KeepsOrder) { ... }
///
/// Kafka is shared with other tests, so name topics, roles and groups with `make_unique_name`.
class BrokerTest : public testing::TestWithParam<BrokerKind> {
 protected:
  [[nodiscard]] static bool is_on_kafka() { return GetParam() == BrokerKind::kafka; }

  /// The test's own connection.
  [[nodiscard]] const Broker& broker() const { return broker_; }
  [[nodiscard]] broker::Backend& backend() const { return *broker_.backend(); }
  /// Another connection to the same broker, as another process would have.
  [[nodiscard]] Broker connect() const;
  /// The options that make the command line use this broker.
  [[nodiscard]] std::vector<std::string> get_broker_flags() const;

  /// Creates a topic with a unique name, and returns the name.
  [[nodiscard]] std::string make_topic(int partitions = 1) const;
  [[nodiscard]] std::vector<Record> read_all(const std::string& topic) const { return test::read_all(broker_, topic); }

  [[nodiscard]] const TempDirectory& temp_directory() const { return temp_directory_; }

 private:
  TempDirectory temp_directory_;
  Broker broker_ = connect();
};

std::string get_broker_name(const testing::TestParamInfo<BrokerKind>& info);

}  // namespace layby::test

#define LAYBY_ON_BROKERS(Suite, ...) \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values(__VA_ARGS__), ::layby::test::get_broker_name)
#define LAYBY_ON_BOTH_BROKERS(Suite) \
  LAYBY_ON_BROKERS(Suite, ::layby::test::BrokerKind::embedded, ::layby::test::BrokerKind::kafka)
#define LAYBY_ON_KAFKA(Suite) LAYBY_ON_BROKERS(Suite, ::layby::test::BrokerKind::kafka)
#define LAYBY_ON_EMBEDDED(Suite) LAYBY_ON_BROKERS(Suite, ::layby::test::BrokerKind::embedded)
