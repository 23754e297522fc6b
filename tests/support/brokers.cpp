#include "support/brokers.hpp"

#include <cstdlib>
#include <stdexcept>

#include "broker/scan.hpp"

namespace layby::test {

std::string get_kafka_address() {
  const char* address = std::getenv("LAYBY_TEST_KAFKA");  // NOLINT(concurrency-mt-unsafe)
  if (address == nullptr) throw std::runtime_error("LAYBY_TEST_KAFKA is not set: use make test, or scripts/kafka with");
  return address;
}

std::vector<Record> read_all(const Broker& broker, const std::string& topic) {
  std::vector<Record> records;
  const int partitions = broker.backend()->find_topic(topic).value().partition_count;
  for (Partition partition = 0; partition < partitions; ++partition) {
    broker::scan_all(*broker.backend(), {topic, partition}, [&](const RecordView& record) {
      records.push_back(record.copy(topic, partition));
      return true;
    });
  }
  return records;
}

Broker BrokerTest::connect() const {
  if (GetParam() == BrokerKind::simulated) return connect_simulated();
  return is_on_kafka() ? kafka({{"bootstrap.servers", get_kafka_address()}}) : embedded(get_broker_flags().back());
}

std::vector<std::string> BrokerTest::get_broker_flags() const {
  if (is_on_kafka()) return {"-b", get_kafka_address()};
  return {"--data", temp_directory_.path() / "layby.db"};
}

std::string BrokerTest::make_topic(int partitions) const {
  std::string name = make_unique_name("topic");
  broker_.create_topic(name, partitions);
  return name;
}

std::string get_broker_name(const testing::TestParamInfo<BrokerKind>& info) {
  if (info.param == BrokerKind::simulated) return "simulated";
  return info.param == BrokerKind::kafka ? "kafka" : "embedded";
}

}  // namespace layby::test
