#include <boost/json/parse.hpp>
#include <gmock/gmock.h>

#include "cli/plan/topic_validation.hpp"
#include "support/brokers.hpp"
#include "support/process.hpp"

namespace layby::cli {
namespace {

using test::ProcessResult;
using test::Strings;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

ProcessResult run_plan(const Strings& options) {
  return test::run_process(test::make_layby_command({"plan"}, options));
}

TEST(Plan, GrantsLeastPrivilegeToNodeAndOps) {
  const auto list_acls = [](const char* job) {
    std::string lines = "\n";
    const auto planned = boost::json::parse(run_plan({job, "--service", "shop", "--topic", "orders", "--json"}).out);
    for (const auto& acl : planned.at("acls").as_array()) {
      lines.append(acl.at("operation").as_string()).append(" ").append(acl.at("resource_name").as_string()) += "\n";
    }
    return lines;
  };
  const auto has_no_admin_acl =
      AllOf(Not(HasSubstr("Create")), Not(HasSubstr("Delete")), Not(HasSubstr("Write orders")));
  EXPECT_THAT(list_acls("run"), AllOf(has_no_admin_acl, HasSubstr("Read orders\n"), Not(HasSubstr("layby.ops.log")),
                                      Not(HasSubstr("Write layby.shop.default.commands"))));
  EXPECT_THAT(list_acls("ops"), AllOf(has_no_admin_acl, HasSubstr("Describe orders\n"), Not(HasSubstr("Read orders")),
                                      Not(HasSubstr("Write layby.shop.default.nodes"))));
}

TEST(Plan, DerivesShardCountFromPartitionCount) {
  EXPECT_THAT(run_plan({"--service", "shop", "--topic", "orders", "--partitions", "36"}).out,
              HasSubstr("--topic layby.shop.default.ledger --partitions 12 --replication-factor 3"));
}

TEST(Plan, PrintsAssumedConsumerGroup) {
  for (const char* job : {"run", "ops"}) {
    EXPECT_THAT(run_plan({job, "--service", "shop", "--topic", "orders"}).out,
                HasSubstr("consumer group shop.default."));
    EXPECT_THAT(run_plan({job, "--service", "shop", "--topic", "orders", "--group", "old app"}).out,
                AllOf(HasSubstr("--group 'old app'"), Not(HasSubstr("consumer group"))));
  }
}

TEST(Plan, RejectsInvalidOptions) {
  for (const auto& [options, message] : {std::pair{Strings{}, "say what to plan"},
                                         {{"--service", "shop"}, "--topic is required"},
                                         {{"--topic", "t"}, "--service is required"},
                                         {{"--service", "shop", "--topic", "a b"}, "not valid"},
                                         {{"elect"}, "--role is required"},
                                         {{"console"}, "not a job"},
                                         {{"--role", "*"}, "no ACL can be written"},
                                         {{"--role", "a\nb"}, "no ACL can be written"},
                                         {{"--role", "a", "--prefix", "team"}, "name it team.a"},
                                         {{"ops", "--principal", "shop"}, "User:shop"}}) {
    const ProcessResult result = run_plan(options);
    EXPECT_EQ(result.status, 2) << message;
    EXPECT_THAT(result.err, HasSubstr(message));
  }
}

TEST(TopicValidation, ReportsEachSettingWeakerThanPlanned) {
  using Level = Finding::Level;
  const broker::TopicSpec spec{.name = "t", .compacted = true};
  const TopicState planned{KafkaTools{}.get_topic_settings(spec), 3, 3};
  EXPECT_TRUE(validate_topic(spec, planned, {}).empty());
  for (const auto& [name, value, level] : {std::tuple{"cleanup.policy", "compact,delete", Level::fault},
                                           {"max.message.bytes", "1000", Level::fault},
                                           {"unclean.leader.election.enable", "true", Level::fault},
                                           {"max.compaction.lag.ms", "9223372036854775807", Level::warning},
                                           {"min.insync.replicas", "1", Level::fault},
                                           {"min.insync.replicas", "4", Level::fault},
                                           {"max.message.bytes", "8000000", Level::ok}}) {
    TopicState actual = planned;
    actual.settings[name] = value;
    const Findings findings = validate_topic(spec, actual, {});
    ASSERT_EQ(findings.size(), level == Level::ok ? 0U : 1U) << name;
    if (findings.empty()) continue;
    EXPECT_EQ(findings[0].level, level);
    EXPECT_THAT(findings[0].fix, HasSubstr(std::string{"--add-config "} + name + "="));
  }
  EXPECT_THAT(validate_topic(spec, {planned.settings, 1, 3}, {}).back().message, HasSubstr("replication factor of 1"));
}

class Doctor : public test::BrokerTest {
 protected:
  [[nodiscard]] ProcessResult run_for_subscription(Strings arguments) const {
    arguments.insert(arguments.end(), {"--service", service, "--topic", topic});
    return test::run_process(test::make_layby_command(arguments, get_broker_flags()));
  }

  std::string service = test::make_unique_name("shop");
  std::string topic = make_topic(2);
};
LAYBY_ON_BOTH_BROKERS(Doctor);

TEST_P(Doctor, CreatesNothingAndDetectsStartupFaults) {
  const std::string topic_prefix = "layby." + service + ".default.";
  const ProcessResult before = run_for_subscription({"doctor"});
  EXPECT_EQ(before.status, 0) << before.out;
  EXPECT_THAT(before.out, HasSubstr("has not run yet"));
  EXPECT_FALSE(backend().find_topic(topic_prefix + "ledger"));
  EXPECT_FALSE(backend().find_current_epoch(topic_prefix + "0"));
  EXPECT_THAT(run_for_subscription({"doctor", "--topic", "no-such-topic"}).out, HasSubstr("1 fault"));

  ASSERT_EQ(run_for_subscription({"run", "--until-idle", "--exec", "true"}).status, 0);
  EXPECT_THAT(run_for_subscription({"doctor"}).out, AllOf(HasSubstr("has 2 shards"), HasSubstr("0 faults")));
  EXPECT_THAT(run_for_subscription({"doctor", "--shards", "3"}).out, HasSubstr("has 2 partitions and needs 3"));
  backend().delete_topic(topic_prefix + "held");
  const ProcessResult after = run_for_subscription({"doctor"});
  EXPECT_EQ(after.status, 1);
  EXPECT_THAT(after.out, HasSubstr(topic_prefix + "held is missing"));
}

TEST_P(Doctor, UsesConsumerGroupFromManifest) {
  const std::string group = test::make_unique_name("app");
  ASSERT_EQ(run_for_subscription({"run", "--until-idle", "--exec", "true", "--group", group}).status, 0);
  EXPECT_THAT(run_for_subscription({"doctor"}).out, AllOf(HasSubstr("the group " + group), HasSubstr("0 faults")));
  for (const char* job : {"run", "ops"}) {
    EXPECT_THAT(run_for_subscription({"doctor", job, "--group", "another"}).out,
                AllOf(HasSubstr("was created with the group " + group), HasSubstr("1 fault")));
  }
}

}  // namespace
}  // namespace layby::cli
