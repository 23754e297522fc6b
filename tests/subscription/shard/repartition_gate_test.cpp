#include "subscription/shard/repartition_gate.hpp"

#include <algorithm>
#include <chrono>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "core/topic_id.hpp"
#include "subscription/repartition/ranking.hpp"
#include "subscription/shard/scripted_handler.hpp"

namespace layby::subscription {
namespace {

using namespace std::chrono_literals;

void produce_at(ShardHarness& harness, Partition partition, const std::string& value, Duration timestamp) {
  harness.produce(value.substr(0, 1), value, partition);
  harness.source[partition].back().timestamp = Time{timestamp};
}

TEST(MovedKeysInOneShard, KeysThatSwapPartitionsKeepTheirOrder) {
  ShardHarness harness{{}, {}, 2};
  ScriptedHandler handler;
  for (int filler = 0; filler < 100; ++filler) produce_at(harness, 0, "x", 1ms);
  produce_at(harness, 0, "a1", 2ms);
  produce_at(harness, 1, "b1", 2ms);
  harness.source.resize(3);
  produce_at(harness, 1, "a2", 3ms);
  produce_at(harness, 0, "b2", 3ms);
  harness.observe_source();
  harness.run_until_idle(handler);
  std::erase(handler.handled, "x");
  EXPECT_EQ(handler.handled.size(), 4U);
  EXPECT_LT(std::ranges::find(handler.handled, "a1"), std::ranges::find(handler.handled, "a2"));
  EXPECT_LT(std::ranges::find(handler.handled, "b1"), std::ranges::find(handler.handled, "b2"));
  EXPECT_EQ(harness.shard->get_summary().problem, std::nullopt);
}

TEST(MovedKeysInOneShard, AKeyThatMovesAwayAndBackWaitsForItsDeferredRecords) {
  ShardHarness harness{{}, {.max_buffered_bytes = 1, .max_buffered_bytes_per_key = 1}, 1};
  ScriptedHandler handler;
  for (const char* value : {"a1", "a2", "a3", "a4"}) produce_at(harness, 0, value, 1ms);
  harness.source.resize(2);
  produce_at(harness, 1, "a5", 2ms);
  produce_at(harness, 0, "a6", 3ms);
  harness.observe_source();
  // While a1 is in flight, the shard buffers a2 and defers a3 and a4.
  const auto first_call = harness.start_next_call();
  ASSERT_TRUE(first_call);
  EXPECT_FALSE(harness.start_next_call());
  harness.finish_call(*first_call, ok());
  harness.run_until_idle(handler);
  EXPECT_THAT(handler.handled, testing::ElementsAre("a2", "a3", "a4", "a5", "a6"));
}

TEST(MovedKeysInOneShard, ContradictoryTimestampsDoNotDeadlock) {
  ShardHarness harness{{}, {}, 2};
  ScriptedHandler handler;
  harness.source.resize(3);
  produce_at(harness, 0, "a2", 9ms);
  produce_at(harness, 0, "b1", 1ms);
  produce_at(harness, 1, "b2", 9ms);
  produce_at(harness, 1, "a1", 1ms);
  harness.observe_source();
  harness.run_until_idle(handler);
  EXPECT_EQ(handler.handled.size(), 4U);
}

TEST(MovedKeysInOneShard, RecordsReadWithoutATopicIdPrecedeOnlyARecreatedTopic) {
  const std::string null_id{core::null_topic_id};
  const Delivery delivery{RecordView{.key = "a"}, std::make_shared<Origin>(Origin{.topic_id = null_id}), 1};
  const auto decide_call = [&](const std::string& topic_id) {
    RepartitionGate gate{{.topic_id = topic_id, .partition_count = 2, .previous_partition_count = 1}, 0};
    // Between the ranks of the previous topic and those of records after the change.
    const KeyHead head{.key_hash = hash_record_key("a"),
                       .shard = 1,
                       .rank = ledger::RecordRank{.period = ledger::RecordRank::Period::before_change}};
    gate.apply_snapshot(std::make_shared<PendingKeys>(2, std::vector{head}, std::span<const PartitionScan>{}));
    return gate.decide_call(delivery).kind;
  };
  EXPECT_EQ(decide_call(null_id + "adopted"), RepartitionGate::Decision::Kind::wait_for_shard);
  EXPECT_EQ(decide_call("recreated"), RepartitionGate::Decision::Kind::call);
}

}  // namespace
}  // namespace layby::subscription
