#include <memory>
#include <string>

#include <gmock/gmock.h>

#include "broker/kafka/admin.hpp"
#include "broker/kafka/topic_config.hpp"
#include "secured/cluster.hpp"
#include "support/brokers.hpp"
#include "support/process.hpp"
#include "support/wait.hpp"

namespace layby::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;

broker::kafka::TopicConfig make_safe_config() {
  return {{"min.insync.replicas", "2"}, {"unclean.leader.election.enable", "false"}};
}

broker::kafka::TopicConfig make_unsafe_config() {
  return {{"min.insync.replicas", "1"}, {"unclean.leader.election.enable", "true"}};
}

/// Runs on the cluster of tests/kafka/replicated. Each test is an installation with a prefix of its own.
class Durability : public testing::Test {
 protected:
  Durability() { admin.create_topic({.name = source_topic}); }

  [[nodiscard]] Strings make_command(Strings arguments) const {
    arguments.insert(arguments.end(),
                     {"-b", get_kafka_address(), "--prefix", prefix, "--coordination-topic", prefix + ".coordination"});
    return make_layby_command(arguments);
  }

  /// Starts a node and ops in one process, and waits until both run.
  void start_node() {
    node = std::make_unique<Process>(make_command({"run", "--service", "shop", "--topic", source_topic, "--exec",
                                                   "true", "--console", ops_address, "--lease", "2s"}),
                                     options);
    ASSERT_TRUE(wait_until([&] { return get_status().out.contains("shop/default"); })) << node->read_stderr();
  }

  /// Creates the topics, and gives them the brokers' defaults.
  void create_unsafe_topics() {
    ASSERT_NO_FATAL_FAILURE(start_node());
    node.reset();
    for (const std::string& topic : get_own_topics()) admin.alter_config(topic, make_unsafe_config());
    for (const std::string& topic : get_own_topics()) ASSERT_TRUE(wait_for_config(topic, make_unsafe_config()));
  }

  [[nodiscard]] Strings get_own_topics() const {
    Strings topics{prefix + ".coordination", prefix + ".ops.commands", prefix + ".ops.log"};
    for (const char* suffix : {"ledger", "held", "archive", "commands", "parcels", "nodes"}) {
      topics.push_back(prefix + ".shop.default." + suffix);
    }
    return topics;
  }

  [[nodiscard]] bool wait_for_config(const std::string& topic, const broker::kafka::TopicConfig& expected) {
    return wait_until([&] { return testing::Value(admin.get_topic_config(topic), IsSupersetOf(expected)); });
  }

  [[nodiscard]] ProcessResult get_status() const {
    return run_process(make_layby_command({"status", "--ops", "http://" + ops_address}), options);
  }

  [[nodiscard]] ProcessResult run_doctor() const {
    return run_process(make_command({"doctor", "run", "ops", "--service", "shop", "--topic", source_topic}));
  }

  broker::kafka::Admin admin{
      std::make_shared<broker::kafka::Cluster>(KafkaSettings{{"bootstrap.servers", get_kafka_address()}}, LogSink{})};
  std::string prefix = make_unique_name("team");
  std::string source_topic = make_unique_name("orders");
  std::string ops_address = "127.0.0.1:" + std::to_string(reserve_port());
  ProcessOptions options{.environment = {{"LAYBY_TOKEN", make_unique_name("an-operators-token")}}};
  std::unique_ptr<Process> node;
};

TEST_F(Durability, NewTopicsAreSafeDespiteTheBrokerDefaults) {
  ASSERT_NO_FATAL_FAILURE(start_node());
  for (const std::string& topic : get_own_topics()) {
    EXPECT_EQ(admin.inspect_topic(topic).replica_count, 3) << topic;
    EXPECT_THAT(admin.get_topic_config(topic), IsSupersetOf(make_safe_config())) << topic;
  }
  EXPECT_THAT(node->read_stderr(), Not(HasSubstr("acknowledged writes")));
  const ProcessResult doctor = run_doctor();
  EXPECT_THAT(doctor.out, HasSubstr("0 faults, 0 warnings"));
  EXPECT_THAT(run_process(make_command({"plan", "ops"})).out,
              AllOf(HasSubstr("min.insync.replicas=2"), HasSubstr("unclean.leader.election.enable=false")));
}

TEST_F(Durability, UnsafeTopicsAreCorrected) {
  ASSERT_NO_FATAL_FAILURE(create_unsafe_topics());
  ASSERT_NO_FATAL_FAILURE(start_node());
  for (const std::string& topic : get_own_topics()) ASSERT_TRUE(wait_for_config(topic, make_safe_config())) << topic;
  EXPECT_THAT(node->read_stderr(), HasSubstr("set min.insync.replicas=2"));
}

TEST_F(Durability, UnsafeTopicsAreAProblemUntilAlterConfigsIsAllowed) {
  ASSERT_NO_FATAL_FAILURE(create_unsafe_topics());
  const auto set_acls = [&](bool present) {
    for (const char* operation : {"Read", "Write", "DescribeConfigs"}) {
      secured::set_acl({"User:ANONYMOUS", "Topic", prefix, "prefixed", operation}, present);
    }
  };
  set_acls(true);
  const ProcessResult doctor = run_doctor();
  EXPECT_EQ(doctor.status, 1);
  EXPECT_THAT(doctor.out, AllOf(HasSubstr("--add-config min.insync.replicas=2"),
                                HasSubstr("--add-config unclean.leader.election.enable=false")));

  ASSERT_NO_FATAL_FAILURE(start_node());
  std::string status;
  const auto wait_for_status = [&](const testing::Matcher<std::string>& matcher) {
    return wait_until([&] {
      const ProcessResult finished = get_status();
      status = finished.out + finished.err;
      return finished.status == 0 && matcher.Matches(status);
    });
  };
  ASSERT_TRUE(wait_for_status(AllOf(HasSubstr(prefix + ".shop.default.ledger"), HasSubstr(prefix + ".ops.log"),
                                    HasSubstr(prefix + ".coordination"), HasSubstr("AlterConfigs is refused"))))
      << status;

  set_acls(false);
  EXPECT_TRUE(wait_for_status(Not(HasSubstr("acknowledged writes")))) << status;
}

TEST_F(Durability, ASingleReplicaIsAProblem) {
  secured::run_admin_script("kafka-topics.sh --bootstrap-server $BOOTSTRAP --create --replication-factor 1 --topic " +
                            prefix + ".coordination --config cleanup.policy=compact");
  ASSERT_NO_FATAL_FAILURE(start_node());
  EXPECT_TRUE(wait_until([&] { return get_status().err.contains("replication factor 1"); }));
  const ProcessResult doctor = run_doctor();
  EXPECT_EQ(doctor.status, 1);
  EXPECT_THAT(doctor.out, HasSubstr("replication factor of 1 on 3 brokers"));
}

}  // namespace
}  // namespace layby::test
