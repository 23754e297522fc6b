#include <thread>

#include <gmock/gmock.h>
#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>

#include "broker/backend.hpp"
#include "broker/kafka/handles.hpp"
#include "broker/kafka/topic_config.hpp"
#include "layby/broker.hpp"

namespace layby::broker::kafka {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using testing::ThrowsMessage;

/// Failures that need several brokers, on librdkafka's mock cluster.
class ClusterFaults : public testing::Test {
 protected:
  enum Api : std::int16_t { list_offsets = 2, offset_fetch = 9 };

  ClusterFaults() {
    rd_kafka_mock_topic_create(mock.get(), "t", 1, 3);
    set_leader(2);
    broker.produce(std::vector(3, Record{.topic = "t", .value = "v"}));
  }

  void set_leader(int id) { rd_kafka_mock_partition_set_leader(mock.get(), "t", 0, id); }
  void inject_error(Api api, rd_kafka_resp_err_t code) { rd_kafka_mock_push_request_errors(mock.get(), api, 1, code); }
  Offset get_end_offset() { return backend.get_bounds(partition, Isolation::committed).end; }

  /// Runs `change` while the test's next call is in progress.
  template <class Change>
  [[nodiscard]] static std::jthread run_after_delay(Change change, Duration delay = 200ms) {
    return std::jthread{[change, delay] {
      std::this_thread::sleep_for(delay);
      change();
    }};
  }

  [[nodiscard]] Broker connect(const char* propagation_ms) const {
    return layby::kafka({{"bootstrap.servers", rd_kafka_mock_cluster_bootstraps(mock.get())},
                         {"topic.metadata.propagation.max.ms", propagation_ms}});
  }

  static rd_kafka_t* make_mock_host() {
    rd_kafka_conf_t* conf = rd_kafka_conf_new();
    rd_kafka_conf_set(conf, "log_level", "0", nullptr, 0);
    return rd_kafka_new(RD_KAFKA_PRODUCER, conf, nullptr, 0);
  }

  Owned<rd_kafka_t, rd_kafka_destroy> mock_host{make_mock_host()};
  Owned<rd_kafka_mock_cluster_t, rd_kafka_mock_cluster_destroy> mock{rd_kafka_mock_cluster_new(mock_host.get(), 3)};
  Broker broker = connect("60000");
  Backend& backend = *broker.backend();
  TopicPartition partition{"t", 0};
};

TEST_F(ClusterFaults, ARequestIsRetriedAfterADisconnect) {
  inject_error(list_offsets, RD_KAFKA_RESP_ERR__TRANSPORT);
  const Bounds bounds = backend.get_bounds(partition, Isolation::committed);
  EXPECT_EQ(bounds.start, 0);
  EXPECT_EQ(bounds.end, 3);
}

TEST_F(ClusterFaults, ARequestFollowsALeaderFailover) {
  ASSERT_EQ(get_end_offset(), 3);
  rd_kafka_mock_broker_set_down(mock.get(), 2);
  const auto election = run_after_delay([&] { set_leader(3); });
  const Bounds bounds = backend.get_bounds(partition, Isolation::committed);
  EXPECT_EQ(bounds.start, 0);
  EXPECT_EQ(bounds.end, 3);
}

TEST_F(ClusterFaults, TheCallTimeoutExceedsKafkasFailoverTime) {
  rd_kafka_mock_broker_set_down(mock.get(), 2);
  const auto election = run_after_delay([&] { set_leader(3); }, 11s);
  const std::jthread writer{[&] { EXPECT_NO_THROW(broker.produce(std::vector{Record{.topic = "t"}})); }};
  EXPECT_GE(get_end_offset(), 3);
}

TEST_F(ClusterFaults, ARequestWaitsForALeaderElection) {
  set_leader(-1);
  const auto election = run_after_delay([&] { set_leader(3); });
  EXPECT_EQ(get_end_offset(), 3);
}

TEST_F(ClusterFaults, ARequestWaitsForTopicMetadataToReachTheLeader) {
  inject_error(list_offsets, RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART);
  EXPECT_FALSE(broker.create_topic("t", 1));
  inject_error(list_offsets, RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART);
  EXPECT_EQ(get_end_offset(), 3);
}

TEST_F(ClusterFaults, OnlyTheLookupOfANewTopicIsRetried) {
  const Broker client_without_grace_period = connect("0");
  ASSERT_TRUE(client_without_grace_period.backend()->find_topic("t"));
  ASSERT_TRUE(backend.find_topic("t"));
  rd_kafka_mock_topic_set_error(mock.get(), "t", RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART);
  EXPECT_FALSE(client_without_grace_period.backend()->find_topic("t"));
  const auto bounds = [&] { client_without_grace_period.backend()->get_bounds(partition, Isolation::committed); };
  EXPECT_THAT(bounds, ThrowsMessage<RefusedError>(HasSubstr("does not exist")));

  const auto propagation =
      run_after_delay([&] { rd_kafka_mock_topic_set_error(mock.get(), "t", RD_KAFKA_RESP_ERR_NO_ERROR); });
  EXPECT_TRUE(backend.find_topic("t"));
}

TEST_F(ClusterFaults, AGroupIsFollowedToItsNewCoordinator) {
  rd_kafka_mock_coordinator_set(mock.get(), "group", "g", 1);
  backend.commit_group_offsets("g", {{partition, 1}}, "");
  rd_kafka_mock_coordinator_set(mock.get(), "group", "g", 2);
  backend.commit_group_offsets("g", {{partition, 2}}, "");
  for (const auto code : {RD_KAFKA_RESP_ERR_NOT_COORDINATOR, RD_KAFKA_RESP_ERR__TRANSPORT}) {
    inject_error(offset_fetch, code);
    EXPECT_THAT(backend.get_group_offsets("g", {&partition, 1}), ElementsAre(Pair(partition, GroupOffset{2})));
  }
}

TEST(ReplicationFactor, IsTheBrokersDefaultButAtLeastThreeWherePossible) {
  const auto make_broker_config = [](const char* factor) {
    return TopicConfig{{"default.replication.factor", factor}};
  };
  EXPECT_EQ(get_safe_replication_factor(make_broker_config("1"), 2), 2);
  EXPECT_EQ(get_safe_replication_factor(make_broker_config("1"), 9), 3);
  EXPECT_EQ(get_safe_replication_factor(make_broker_config("4"), 9), 4);
  EXPECT_EQ(get_safe_replication_factor({}, 9), 3);
}

}  // namespace
}  // namespace layby::broker::kafka
