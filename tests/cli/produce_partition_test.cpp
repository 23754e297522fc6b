#include <format>
#include <map>
#include <string>
#include <utility>

#include <boost/crc.hpp>
#include <gmock/gmock.h>

#include "broker/partitioner.hpp"
#include "support/brokers.hpp"
#include "support/process.hpp"

namespace layby::cli {
namespace {

using testing::HasSubstr;
using Partitions = std::map<std::string, Partition>;

class ProducePartition : public test::BrokerTest {
 protected:
  [[nodiscard]] test::ProcessResult run_produce(std::string input, test::Strings arguments = {}) const {
    arguments.insert(arguments.begin(), {"produce", "--topic", topic, "--json"});
    return test::run_process(test::make_layby_command(arguments, get_broker_flags()), {.input = std::move(input)});
  }

  static std::string format_line(const std::string& line_topic, const std::string& key, const std::string& partition) {
    return std::format(R"({{"topic": "{}", "partition": {}, "key": "{}", "value": 1}})", line_topic, partition, key) +
           "\n";
  }

  [[nodiscard]] Partitions read_partitions() const {
    Partitions partitions;
    for (const Record& record : read_all(topic)) partitions[*record.key] = *record.partition;
    return partitions;
  }

  std::string topic = test::make_unique_name("orders");
};
LAYBY_ON_BOTH_BROKERS(ProducePartition);

TEST_P(ProducePartition, IsKeptOnlyOnLinesOfTheDestinationTopic) {
  broker().create_topic(topic, 4);
  std::string input = format_line("another-topic", "foreign", "99") + format_line(topic, "unset", "null");
  Partitions expected{{"foreign", broker::get_key_partition("foreign", 4)},
                      {"unset", broker::get_key_partition("unset", 4)}};
  for (Partition index = 0; index < 12; ++index) {
    input += format_line(topic, std::to_string(index), std::to_string(index % 4));
    expected[std::to_string(index)] = index % 4;
  }
  ASSERT_EQ(run_produce(input).status, 0);
  EXPECT_EQ(read_partitions(), expected);
}

TEST_P(ProducePartition, OutOfRangeForExistingTopicIsRejected) {
  broker().create_topic(topic, 4);
  for (const char* partition : {"4", "-1", "1.5", "[]", "99999999999"}) {
    const test::ProcessResult result = run_produce(format_line(topic, "a", "0") + format_line(topic, "b", partition));
    EXPECT_EQ(result.status, 1) << partition;
    EXPECT_THAT(result.err, testing::AllOf(HasSubstr("line 2"), HasSubstr(partition)));
  }
  EXPECT_TRUE(read_all(topic).empty());
}

TEST_P(ProducePartition, OutOfRangeForNewTopicPartitionsAllLinesByKey) {
  const Partition expected = broker::get_key_partition("a", 2);
  const std::string input = format_line(topic, "a", std::to_string(1 - expected)) + format_line(topic, "b", "7");
  ASSERT_EQ(run_produce(input, {"--partitions", "2"}).status, 0);
  EXPECT_EQ(read_partitions(), (Partitions{{"a", expected}, {"b", broker::get_key_partition("b", 2)}}));
}

TEST_P(ProducePartition, FromFewerPartitionsThanANewTopicHasIsIgnored) {
  std::string input;
  Partitions expected;
  for (int index = 0; index < 12; ++index) {
    const std::string key = std::to_string(index);
    input += format_line(topic, key, std::to_string(broker::get_key_partition(key, 4)));
    expected[key] = broker::get_key_partition(key, 8);
  }
  ASSERT_EQ(run_produce(input, {"--partitions", "8"}).status, 0);
  EXPECT_EQ(read_partitions(), expected);
}

TEST_P(ProducePartition, ThatMatchesTheCountOfANewTopicIsKeptAndMismatchesAreCounted) {
  const test::ProcessResult result =
      run_produce(format_line(topic, "a", "0") + format_line(topic, "a", "1"), {"--partitions", "2"});
  ASSERT_EQ(result.status, 0);
  EXPECT_THAT(result.err, HasSubstr("murmur2 chooses for their key: 1"));
}

class ProducePartitioner : public ProducePartition {};
LAYBY_ON_KAFKA(ProducePartitioner);

TEST_P(ProducePartitioner, CanBeSetToCrc32) {
  std::string input;
  Partitions expected;
  for (int index = 0; index < 12; ++index) {
    const std::string key = std::to_string(index);
    boost::crc_32_type checksum;
    checksum.process_bytes(key.data(), key.size());
    input += format_line(topic, key, "null");
    expected[key] = static_cast<Partition>(checksum.checksum() % 5);
  }
  ASSERT_EQ(run_produce(input, {"--partitions", "5", "-X", "partitioner=consistent_random"}).status, 0);
  EXPECT_EQ(read_partitions(), expected);
}

}  // namespace
}  // namespace layby::cli
