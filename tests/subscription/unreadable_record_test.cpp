#include <algorithm>
#include <string>
#include <vector>

#include "subscription/node_fixture.hpp"
#include "subscription/raw_kafka.hpp"

namespace layby::subscription {
namespace {

using testing::HasSubstr;
using testing::UnorderedElementsAre;

class UnreadableRecord : public NodeTest {
 protected:
  UnreadableRecord() { topic = make_topic(2); }

  void produce_to(Partition partition, const std::string& value) const {
    broker().produce(
        std::vector<Record>{{.topic = topic, .key = value.substr(0, 1), .value = value, .partition = partition}});
  }
  [[nodiscard]] RunningNode start_single_shard() {
    return launch_node({.topics = {topic}, .start = earliest, .shards = 1});
  }
};
LAYBY_ON_KAFKA(UnreadableRecord);

TEST_P(UnreadableRecord, StopsOnlyItsPartitionUntilAnOperatorSkipsIt) {
  EXPECT_THROW(broker().produce(std::vector{Record{.topic = topic, .headers = std::vector<Header>(100'001)}}),
               ConfigError);
  write_empty_headers(topic, "a1", 100'000);
  write_empty_headers(topic, "b1", 100'001);
  produce_to(0, "b2");
  produce_to(1, "c1");
  const std::string problem = topic + " [0] is stopped: the record at offset 1 has more than 100000 headers";
  for (const std::string value : {"c2", "c3"}) {
    auto node = start_single_shard();
    ASSERT_TRUE(node.wait_for_problem(problem));
    produce_to(1, value);
    ASSERT_TRUE(test::wait_until([&] { return std::ranges::count(recorder.get_values(), value) > 0; }));
    EXPECT_EQ(node.get_metrics().at(0).totals.shard_restarts, 0U);
  }
  EXPECT_THAT(recorder.get_values(), UnorderedElementsAre("a1", "c1", "c2", "c3"));

  auto node = start_single_shard();
  ASSERT_TRUE(node.wait_for_problem(problem));
  EXPECT_THAT(node.act(Action::Kind::accept_gap, make_subscription_view()).detail,
              HasSubstr("[0] skips the record at offset 1"));
  ASSERT_TRUE(recorder.wait_for_record_count(5));
  EXPECT_EQ(recorder.get_values().back(), "b2");
  EXPECT_EQ(node.get_summaries().at(0).problem, std::nullopt);
  EXPECT_EQ(backend().get_bounds({topic, 0}, broker::Isolation::committed).start, 0);
}

TEST_P(UnreadableRecord, StaysSkippedWhenAnEarlierRecordOfItsKeyIsReplayed) {
  produce_to(0, "a1");
  write_empty_headers(topic, "a2", 100'001);
  produce_to(0, "a3");
  produce_to(0, "b1");
  options.drain_timeout = Duration{1};
  {
    std::vector<Completion> open_calls;
    const AsyncHandler hang_on_key_a = [&](const Delivery& delivery, Completion completion) {
      if (delivery.key() != "a") return completion(recorder.make_handler()(delivery));
      open_calls.push_back(std::move(completion));
    };
    RunningNode node{broker(), service, {.topics = {topic}, .start = earliest, .shards = 1}, hang_on_key_a, options};
    ASSERT_TRUE(node.wait_for_problem("cannot be parsed"));
    node.act(Action::Kind::accept_gap, make_subscription_view());
    ASSERT_TRUE(recorder.wait_for_record_count(1));
  }
  auto node = start_single_shard();
  ASSERT_TRUE(recorder.wait_for_record_count(3));
  EXPECT_EQ(recorder.get_values(), (Values{"b1", "a1", "a3"}));
}

}  // namespace
}  // namespace layby::subscription
