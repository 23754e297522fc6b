#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "broker/group_heartbeats.hpp"
#include "core/ids.hpp"
#include "subscription/node_fixture.hpp"

namespace layby::subscription {
namespace {

using namespace std::chrono_literals;
using test::wait_until;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

class GroupOwnership : public NodeTest {
 protected:
  GroupOwnership() { topic = make_topic(); }

  [[nodiscard]] Subscription make_subscription(Duration standby = 0s) const {
    return {.topics = {topic}, .start = earliest, .group = group, .standby = standby};
  }

  [[nodiscard]] bool wait_for_mirror(Offset expected) const {
    const broker::TopicPartition partition{topic, 0};
    return wait_until([&] {
      const broker::GroupOffset stored = backend().get_group_offsets(group, {&partition, 1})[partition];
      return stored.offset == expected && !stored.writer.empty();
    });
  }

  [[nodiscard]] RunningNode start_other_service(Duration standby = 0s) {
    return {broker(), other_service, make_subscription(standby), other_journal.make_handler(), options};
  }

  std::string group = test::make_unique_name("group");
  std::string other_service = test::make_unique_name("other");
  HandlerRecorder other_journal;
};
LAYBY_ON_BOTH_BROKERS(GroupOwnership);

TEST_P(GroupOwnership, TheGroupOfAnotherSubscriptionIsRefusedOnAQuietTopic) {
  auto owner = launch_node(make_subscription());
  ASSERT_TRUE(wait_for_mirror(0));

  Node node{broker(), other_service, options};
  node.subscribe(make_subscription(), other_journal.make_handler());
  EXPECT_THAT([&] { node.run_until_idle(); }, ThrowsMessage<ConfigError>(HasSubstr(service + "/default")));
  EXPECT_FALSE(backend().find_topic(ledger::Topics{{}, {other_service}}.ledger()));
}

TEST_P(GroupOwnership, AStandbyIsRefusedWhenAnotherSubscriptionTakesTheGroupFirst) {
  backend().commit_group_offsets(group, {{{topic, 0}, 0}}, "");
  auto standby = start_other_service(10min);
  ASSERT_TRUE(standby.wait_for_shard_count(1));
  auto owner = launch_node(make_subscription());
  ASSERT_TRUE(wait_until([&] { return standby.get_summaries().empty(); }));
  EXPECT_THAT([&] { standby.wait_for_result(); }, ThrowsMessage<ConfigError>(HasSubstr(service + "/default")));
}

TEST_P(GroupOwnership, AnotherSubscriptionAtTheSameOffsetStopsTheShard) {
  produce({"a0"});
  auto node = launch_node(make_subscription());
  ASSERT_TRUE(wait_for_mirror(1));
  // Repeated, since the mirror can overwrite an offset before it reads it.
  EXPECT_TRUE(wait_until([&] {
    backend().commit_group_offsets(group, {{{topic, 0}, 1}}, core::generate_uuid());
    return node.get_summaries().at(0).paused;
  }));
}

TEST_P(GroupOwnership, TheGroupOfAStoppedSubscriptionIsRefusedWhileThatHoldsRecords) {
  recorder.fail_on({"a0"});
  produce({"a0"});
  ASSERT_EQ(run_until_idle(make_subscription()).parked, 1U);

  Node node{broker(), other_service, options};
  node.subscribe(make_subscription(), other_journal.make_handler());
  EXPECT_THAT([&] { node.run_until_idle(); }, ThrowsMessage<ConfigError>(HasSubstr(service + "/default")));
}

TEST_P(GroupOwnership, TheGroupOfADeletedSubscriptionIsTakenOver) {
  produce({"a0"});
  {
    auto owner = launch_node(make_subscription());
    ASSERT_TRUE(wait_for_mirror(1));
  }
  backend().delete_topic(get_topics().ledger());
  produce({"a1"});
  auto successor = start_other_service();
  ASSERT_TRUE(other_journal.wait_for_record_count(1));
  EXPECT_THAT(other_journal.get_values(), ElementsAre("a1"));
}

class GroupProtocols : public GroupOwnership {
 protected:
  void expect_standby_until_member_leaves(decltype(test::make_share_heartbeat) make_heartbeat) {
    produce({"a0"});
    ASSERT_NO_FATAL_FAILURE(test::send_heartbeat(make_heartbeat(group, topic, test::join_epoch)));
    ASSERT_GT(backend().get_group_member_count(group), 0);
    auto node = launch_node(make_subscription());
    ASSERT_TRUE(node.wait_for_shard_count(1));
    EXPECT_EQ(node.get_summaries().at(0).stage, Stage::standby);
    EXPECT_THAT(recorder.get_values(), IsEmpty());

    ASSERT_NO_FATAL_FAILURE(test::send_heartbeat(make_heartbeat(group, topic, test::leave_epoch)));
    EXPECT_TRUE(recorder.wait_for_record_count(1));
  }
};
LAYBY_ON_KAFKA(GroupProtocols);

TEST_P(GroupProtocols, StandsByForAStreamsGroup) {
  expect_standby_until_member_leaves(test::make_streams_heartbeat);
  EXPECT_TRUE(wait_for_mirror(1));
}

TEST_P(GroupProtocols, StandsByForAShareGroup) { expect_standby_until_member_leaves(test::make_share_heartbeat); }

}  // namespace
}  // namespace layby::subscription
