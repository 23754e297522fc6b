#include "broker/validation.hpp"
#include "layby/campaign.hpp"
#include "layby/coordination.hpp"
#include "subscription/node_fixture.hpp"

namespace layby::subscription {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Installation : public NodeTest {
 protected:
  Installation() { topic = make_topic(); }

  [[nodiscard]] Broker connect_as(const Names& installation_names) const {
    return is_on_kafka()
               ? kafka({{"bootstrap.servers", test::get_kafka_address()}}, log_to_stderr(), installation_names)
               : embedded(get_broker_flags().back(), log_to_stderr(), installation_names);
  }

  Counts run_as(const Names& installation_names, const std::string& group = {}) {
    Node node{connect_as(installation_names), service, options};
    node.subscribe({.topics = {topic}, .start = earliest, .group = group}, recorder.make_handler());
    return node.run_until_idle();
  }

  Names names{.prefix = test::make_unique_name("team.layby"), .coordination_topic = test::make_unique_name("leases")};
};
LAYBY_ON_BOTH_BROKERS(Installation);

TEST_P(Installation, KeepsItsTopicsAndRolesUnderItsNames) {
  produce({"a1", "b1"});
  recorder.fail_on({"a1"});
  EXPECT_EQ(run_as(names).held, 1U);

  const std::string stem = "." + service + ".default.";
  EXPECT_EQ(read_all(names.prefix + stem + "held").size(), 1U);
  EXPECT_FALSE(read_all(names.coordination_topic).empty());
  EXPECT_TRUE(backend().find_current_epoch(names.prefix + stem + "0"));
  EXPECT_FALSE(backend().find_topic("layby" + stem + "ledger"));
  EXPECT_FALSE(backend().find_current_epoch("layby" + stem + "0"));
  EXPECT_FALSE(backend().find_current_epoch("layby" + stem + "setup"));
}

TEST_P(Installation, RefusesANodeThatLacksThePrefixOrTheCoordinationTopic) {
  produce({"a1", "b1"});
  recorder.fail_on({"a1"});
  run_as(names);
  produce({"a2"});

  EXPECT_THAT([&] { run_as({.coordination_topic = names.coordination_topic}); },
              ThrowsMessage<Error>(HasSubstr("prefix=" + names.prefix)));
  EXPECT_THAT([&] { run_as({.prefix = names.prefix}); },
              ThrowsMessage<ConfigError>(HasSubstr(names.coordination_topic)));
  EXPECT_FALSE(backend().find_topic(get_topics().ledger()));
  EXPECT_EQ(run_as(names).held, 2U);
  EXPECT_THAT(recorder.get_values(), ElementsAre("b1"));
}

TEST_P(Installation, ElectsInItsOwnTopicAndOnlyUnderItsPrefix) {
  const Broker installation_broker = connect_as(names);
  const CoordinationClient client{coordination_transport(installation_broker)};
  EXPECT_THAT([&] { return Elector(installation_broker, {}).campaign(Role{"billing"}); },
              ThrowsMessage<ConfigError>(HasSubstr("name it " + names.prefix + ".billing")));
  EXPECT_THROW((void)client.try_acquire(Role{"billing"}, MemberId{"a"}), ConfigError);

  const auto leadership = client.try_acquire(Role{names.prefix + ".billing"}, MemberId{"a"});
  EXPECT_TRUE(leadership);
  EXPECT_EQ(read_all(names.coordination_topic).size(), 2U);
}

TEST_P(Installation, RejectsNamesThatKafkaRejects) {
  for (const std::string& prefix : {std::string{}, std::string{"a b"}, std::string{"team."}, std::string(101, 'a')}) {
    EXPECT_THAT([&] { return connect_as({.prefix = prefix}); }, ThrowsMessage<ConfigError>(HasSubstr("prefix")));
  }
  EXPECT_THROW((void)connect_as({.coordination_topic = "a/b"}), ConfigError);
  const std::string max_length_name(64, 'a');
  for (const auto& spec :
       ledger::Topics({.prefix = std::string(100, 'a')}, {max_length_name, max_length_name}).make_specs(1)) {
    EXPECT_NO_THROW(broker::check_topic_spec(spec));
  }
}

class SharedCluster : public Installation {};
LAYBY_ON_KAFKA(SharedCluster);

TEST_P(SharedCluster, RunsTwoInstallationsOfOneServiceSideBySide) {
  produce({"a1"});
  HandlerRecorder other;
  RunningNode first{broker(), service, make_default_subscription(), other.make_handler(), options};
  ASSERT_TRUE(other.wait_for_record_count(1));
  const auto epoch = backend().find_current_epoch(get_topics().shard_role(0));

  EXPECT_EQ(run_as({.prefix = names.prefix}, test::make_unique_name("group")).handled, 1U);
  EXPECT_EQ(backend().find_current_epoch(get_topics().shard_role(0)), epoch);
}

TEST_P(SharedCluster, AnyPrefixMayResumeFromFinalOffsets) {
  const std::vector<broker::TopicPartition> partitions{{topic, 0}};
  const Broker installation_broker = connect_as(names);
  installation_broker.backend()->commit_group_offsets(service, {{partitions[0], 0}}, "");
  EXPECT_THAT([&] { backend().get_group_offsets(service, partitions); },
              ThrowsMessage<IntegrityError>(AllOf(HasSubstr(service), HasSubstr(names.prefix))));
  installation_broker.backend()->commit_final_group_offsets(service, {{partitions[0], 0}}, "");
  EXPECT_EQ(backend().get_group_offsets(service, partitions).size(), 1U);
}

}  // namespace
}  // namespace layby::subscription
