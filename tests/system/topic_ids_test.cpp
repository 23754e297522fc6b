#include <csignal>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "system/legacy_broker_proxy.hpp"
#include "system/system_fixture.hpp"

namespace layby::test {
namespace {

using testing::HasSubstr;

class BrokerWithoutTopicIds : public SystemFixture {
 protected:
  BrokerWithoutTopicIds() { broker_arguments = {"-b", proxy.get_address()}; }

  void TearDown() override {
    node.reset();
    ops.reset();
  }

  /// The handler prints each delivery id, and rejects the value "bad".
  void start_node() {
    const std::string handler = R"sh(echo "$LAYBY_RECORD_ID"; [ "$(cat)" != bad ] || exit 65)sh";
    node = std::make_unique<Process>(
        make_run_command({"--topic", second_topic, "--shards", "1", "--lease", "3s", "--exec", handler}));
    ASSERT_TRUE(wait_until([&] { return node->read_stderr().contains("taken over") || !node->is_running(); }));
    ASSERT_TRUE(node->is_running()) << node->read_stderr();
  }

  void produce(const std::string& destination, const std::string& key, const std::string& value) const {
    broker().produce(std::vector<Record>{{.topic = destination, .key = key, .value = value, .partition = 0}});
  }

  [[nodiscard]] bool wait_for_delivery(const std::string& id) const {
    return wait_until([&] { return node->read_stdout().contains(id + "\n"); });
  }

  [[nodiscard]] std::string create_dead_letter_topic(const std::string& key) const {
    std::string name = make_topic();
    broker().produce(std::vector<Record>{{.topic = name,
                                          .key = key,
                                          .value = "value",
                                          .headers = {{"__connect.errors.topic", topic},
                                                      {"__connect.errors.partition", "1"},
                                                      {"__connect.errors.offset", "7"}}}});
    return name;
  }

  [[nodiscard]] std::string run_import(const std::string& dead_letter_topic) const {
    const ProcessResult result = run_process(make_layby_command(
        {"import", "--service", service, "--from-topic", dead_letter_topic, "--context", context, "--yes"},
        broker_arguments));
    return result.out + result.err;
  }

  LegacyBrokerProxy proxy;
  std::string second_topic = make_topic();
  std::unique_ptr<Process> node;
};
LAYBY_ON_KAFKA(BrokerWithoutTopicIds);

TEST_P(BrokerWithoutTopicIds, DeliveryIdsAreUniqueAndSurviveTheUpgrade) {
  start_ops();
  ASSERT_NO_FATAL_FAILURE(start_node());
  produce(topic, "a", "bad");
  produce(second_topic, "a", "good");
  ASSERT_TRUE(wait_for_delivery(topic + ":0:0")) << node->read_stdout();
  ASSERT_TRUE(wait_for_delivery(second_topic + ":0:0")) << node->read_stdout();
  ASSERT_TRUE(wait_until([&] { return list_entries().size() == 1; }));

  proxy.upgrade();
  produce(topic, "b", "bad");
  ASSERT_TRUE(wait_for_delivery(topic + ":0:1")) << node->read_stderr();
  ASSERT_TRUE(wait_until([&] { return list_entries().size() == 2; })) << ops->read_stderr();

  node->send_signal(SIGTERM);
  ASSERT_EQ(node->wait().status, 0);
  ops->send_signal(SIGTERM);
  ASSERT_EQ(ops->wait().status, 0);
  start_ops();
  ASSERT_NO_FATAL_FAILURE(start_node());
  std::ignore = run_client_command({"parked", "retry", get_string_field(list_entries({"--key", "a"}).at(0), "id")});
  EXPECT_TRUE(wait_for_delivery(topic + ":0:0")) << node->read_stdout();
  produce(second_topic, "a", "good");
  EXPECT_TRUE(wait_for_delivery(second_topic + ":0:1")) << node->read_stdout();

  // From now on the ids detect a topic that is created again, even one that is longer than before.
  node->send_signal(SIGTERM);
  ASSERT_EQ(node->wait().status, 0);
  backend().delete_topic(second_topic);
  broker().create_topic(second_topic, 1);
  for (const char* key : {"a", "b", "c"}) produce(second_topic, key, "good");
  ASSERT_NO_FATAL_FAILURE(start_node());
  EXPECT_TRUE(wait_until([&] { return node->read_stderr().contains("recreated"); })) << node->read_stderr();
}

TEST_P(BrokerWithoutTopicIds, EachDeadLetterTopicIsImportedOnce) {
  ASSERT_NO_FATAL_FAILURE(start_node());
  const std::string first = create_dead_letter_topic("a");
  EXPECT_THAT(run_import(first), HasSubstr("Imported 1 record"));
  EXPECT_THAT(run_import(create_dead_letter_topic("b")), HasSubstr("Imported 1 record"));
  proxy.upgrade();
  EXPECT_THAT(run_import(first), HasSubstr("Nothing new"));
}

}  // namespace
}  // namespace layby::test
