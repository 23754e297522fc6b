#include <gmock/gmock.h>

#include "subscription/shard/scripted_handler.hpp"

namespace layby::subscription {
namespace {

using namespace std::chrono_literals;

int count_calls(const ScriptedHandler& handler) {
  int calls = 0;
  for (const auto& [value, count] : handler.calls) calls += count;
  return calls;
}

struct Outage {
  Verdict verdict;
  std::size_t max_parked_count;
};

TEST(Outages, FewKeysParkAndCallsRampUpAfterRecovery) {
  for (const auto& [verdict, max_parked_count] : {Outage{unreachable("refused"), 0}, Outage{unavailable("503"), 0},
                                                  Outage{unavailable("429", 5s), 3}, Outage{retry("500"), 60}}) {
    SCOPED_TRACE(verdict.reason);
    ShardHarness harness;
    produce_keys(harness, "k", 100'000);
    ScriptedHandler handler{.outage = verdict};
    harness.run_for(10min, handler);
    EXPECT_LE(harness.list_parked().size(), max_parked_count);
    for (const ParkedView& view : harness.list_parked()) EXPECT_EQ(view.retries, 0);
    EXPECT_LT(count_calls(handler), 150);
    EXPECT_THAT(*harness.shard->get_summary().outage, testing::HasSubstr(verdict.reason));

    harness.advance_time(15s);
    const auto probe = harness.start_next_call();
    EXPECT_FALSE(harness.start_next_call());
    harness.finish_call(*probe, ok());
    const auto first = harness.start_next_call();
    const auto second = harness.start_next_call();
    EXPECT_FALSE(harness.start_next_call());
    harness.finish_call(*first, ok());
    harness.finish_call(*second, ok());

    handler = {};
    harness.run_for(1min, handler);
    EXPECT_EQ(handler.handled.size(), 100'000U - 3);
    EXPECT_EQ(harness.shard->get_summary().outage, std::nullopt);
  }
}

TEST(Outages, ScheduledRetriesSpendNothingWhileTheHandlerIsDown) {
  for (const Verdict& verdict : {unreachable("refused"), unavailable("503")}) {
    ShardHarness harness;
    ScriptedHandler handler{.failures = {{"a1", retry("no")}}};
    produce(harness, {"a1"});
    harness.run_for(1s, handler);
    handler.outage = verdict;
    harness.run_for(24h, handler);
    EXPECT_EQ(harness.get_parked("a").retries, 0);
    EXPECT_EQ(harness.get_parked("a").reason, "no");
    EXPECT_LT(count_calls(handler), 60);
  }
}

TEST(Outages, ThreePoisonKeysPark) {
  ShardHarness harness;
  produce(harness, {"a1", "b1", "c1"});
  ScriptedHandler handler{.outage = retry("bad")};
  harness.run_for(1s, handler);
  EXPECT_EQ(harness.list_parked().size(), 3U);
  EXPECT_EQ(harness.shard->get_summary().outage, std::nullopt);
}

TEST(Outages, AKeyThatIsAlwaysUnavailableParks) {
  for (const int healthy_key_count : {100, 0}) {
    ShardHarness harness;
    produce(harness, {"a1"});
    produce_keys(harness, "k", healthy_key_count);
    ScriptedHandler handler{.failures = {{"a1", unavailable("503")}}};
    harness.run_for(healthy_key_count > 0 ? 2s : 60s, handler);
    EXPECT_EQ(std::ssize(handler.handled), healthy_key_count);
    EXPECT_EQ(harness.get_parked("a").reason, "503");
  }
}

TEST(Outages, FiveHundredConsecutivePoisonKeysDoNotBlockHealthyKeys) {
  ShardHarness harness;
  ScriptedHandler handler;
  for (int i = 0; i < 500; ++i) handler.failures["p" + std::to_string(i)] = retry("bad");
  produce_keys(harness, "p", 500);
  produce_keys(harness, "k", 5);
  harness.run_for(1s, handler);
  EXPECT_EQ(handler.handled.size(), 5U);
  EXPECT_EQ(harness.list_parked().size(), 500U);
}

TEST(Outages, RejectsAndAnOutageCountOfZeroNeverOpenTheBreaker) {
  for (const auto& [outage_after, verdict] : {std::pair{50, reject("bad")}, std::pair{0, retry("bad")}}) {
    ShardHarness harness{{.outage_after = outage_after}};
    produce_keys(harness, "k", 200);
    ScriptedHandler handler{.outage = verdict};
    harness.run_for(1s, handler);
    EXPECT_EQ(harness.list_parked().size(), 200U);
  }
}

struct SimulatedCrash {};

// Commits are rare here, as they are for a fast handler, so the crashing record may be far beyond the checkpoint.
TEST(ProcessCrashes, TheRecordThatCrashesTheProcessParksAndAllOthersFinish) {
  for (const int crash_offset : {0, 7, 3000, 20'000}) {
    SCOPED_TRACE(crash_offset);
    ShardHarness harness;
    produce_keys(harness, "k", crash_offset + 50);
    std::set<std::string> handled;
    int crash_count = 0;
    for (bool done = false; !done && crash_count < 20;) {
      try {
        harness.run_for(1s, [&](const Delivery& delivery) {
          if (delivery.offset() == crash_offset) throw SimulatedCrash{};
          handled.emplace(delivery.value());
          return ok();
        });
        done = true;
      } catch (const SimulatedCrash&) {
        ++crash_count;
        harness.take_over();
      }
    }
    EXPECT_LE(crash_count, crash_offset < 100 ? 4 : 6);
    EXPECT_EQ(std::ssize(handled), crash_offset + 49);
    ASSERT_EQ(harness.list_parked().size(), 1U);
    EXPECT_EQ(harness.list_parked()[0].offset, crash_offset);
    EXPECT_EQ(harness.list_parked()[0].status, Status::unrecoverable);
    EXPECT_EQ(harness.state.checkpoint()->crash_count, 0);
  }
}

TEST(ProcessCrashes, CrashesSeparatedByProgressParkNoRecord) {
  ShardHarness harness;
  produce_keys(harness, "k", 100);
  for (int crash = 0; crash < 10; ++crash) {
    harness.finish_call(*harness.start_next_call(), ok());
    harness.commit();
    ASSERT_TRUE(harness.start_next_call());
    harness.take_over();
    EXPECT_EQ(harness.state.checkpoint()->crash_count, 1);
  }
}

}  // namespace
}  // namespace layby::subscription
