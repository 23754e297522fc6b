#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "subscription/shard/scripted_handler.hpp"

namespace layby::subscription {
namespace {

using namespace std::chrono_literals;

/// Ten records of one key, whose first call stays open, and then 1,000 records that finish.
Call start_slow_key(ShardHarness& harness, ScriptedHandler& handler) {
  for (int index = 0; index < 10; ++index) harness.produce("slow", "slow" + std::to_string(index));
  produce_keys(harness, "key", 1000);
  harness.observe_source();
  Call call = harness.start_next_call().value();
  harness.run_until_idle(handler);
  return call;
}

TEST(Lag, CountsOnlyUnfinishedRecordsAndNamesTheSlowKey) {
  ShardHarness harness;
  ScriptedHandler handler;
  const Call call = start_slow_key(harness, handler);
  EXPECT_EQ(harness.shard->get_summary().lag, 10);
  EXPECT_THAT(harness.shard->get_summary().slow_keys, testing::IsEmpty());

  harness.run_for(5s, handler);
  const SlowKey expected{.ref = {.topic = "orders", .key = "slow"}, .partition = 0, .offset = 0, .record_count = 10};
  EXPECT_EQ(harness.shard->get_summary().slow_keys, std::vector{expected});

  harness.finish_call(call, ok());
  harness.run_until_idle(handler);
  EXPECT_EQ(harness.shard->get_summary().lag, 0);
  EXPECT_THAT(harness.shard->get_summary().slow_keys, testing::IsEmpty());
}

TEST(Lag, IsExactBeforeAndAfterTheReplayThatFollowsATakeover) {
  ShardHarness harness;
  ScriptedHandler handler;
  start_slow_key(harness, handler);
  harness.take_over();
  EXPECT_EQ(harness.shard->get_summary().lag, 10);

  harness.finish_call(harness.start_next_call().value(), ok());
  harness.commit();
  EXPECT_EQ(harness.shard->get_summary().lag, 9);
  harness.run_until_idle(handler);
  EXPECT_EQ(harness.shard->get_summary().lag, 0);
}

TEST(Lag, CountsRecordsThatAreLeftInTheSource) {
  ShardHarness harness{{}, {.max_buffered_bytes = 1, .max_buffered_bytes_per_key = 1}};
  ScriptedHandler handler;
  const Call call = start_slow_key(harness, handler);
  ASSERT_EQ(harness.shard->get_partitions().count_replay_keys(), 1U);
  EXPECT_EQ(harness.shard->get_summary().lag, 10);

  harness.finish_call(call, ok());
  harness.run_until_idle(handler);
  EXPECT_EQ(harness.shard->get_summary().lag, 0);
}

}  // namespace
}  // namespace layby::subscription
