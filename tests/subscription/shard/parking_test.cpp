#include <gmock/gmock.h>

#include "subscription/shard/scripted_handler.hpp"

namespace layby::subscription {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

TEST(Parking, HoldsOnlyTheFailingKeyAndDrainsItInOrder) {
  ShardHarness harness;
  ScriptedHandler handler{.failures = {{"a2", retry("bank is down")}}};
  produce(harness, {"a1", "a2", "b1", "a3", "b2"});
  harness.run_for(1s, handler);
  EXPECT_EQ(handler.handled, (Values{"a1", "b1", "b2"}));
  EXPECT_EQ(handler.calls["a2"], 3);
  const ParkedView view = harness.get_parked("a");
  EXPECT_EQ(view.status, Status::scheduled);
  EXPECT_EQ(view.reason, "bank is down");
  EXPECT_EQ(view.held(), 2U);
  EXPECT_EQ(view.offset, 1);
  EXPECT_EQ(harness.state.checkpoint()->positions[0].get_resume_offset(), 5);

  handler = {};
  produce(harness, {"a4"});
  harness.run_for(5s, handler);
  EXPECT_EQ(handler.handled, (Values{"a2", "a3", "a4"}));
  EXPECT_TRUE(harness.list_parked().empty());
  EXPECT_TRUE(harness.held.empty());
  ASSERT_EQ(harness.resolutions.size(), 1U);
  EXPECT_EQ(harness.resolutions[0].outcome, Outcome::resolved);
  EXPECT_TRUE(harness.shard->is_idle());
}

TEST(Parking, RejectParksAtOnceAndIsNotRetried) {
  ShardHarness harness;
  ScriptedHandler handler{.failures = {{"a1", reject("bad")}}};
  produce(harness, {"a1"});
  harness.run_for(24h, handler);
  EXPECT_EQ(handler.calls["a1"], 1);
  EXPECT_EQ(harness.get_parked("a").status, Status::unrecoverable);
}

TEST(Parking, ANewFailureWhileDrainingResetsTheRetryCount) {
  ShardHarness harness{{.retries = {.max_retries = 2}}};
  ScriptedHandler handler{.failures = {{"a1", retry("first")}, {"a2", retry("second")}}};
  produce(harness, {"a1", "a2", "a3"});
  harness.run_for(6s, handler);
  EXPECT_EQ(harness.get_parked("a").retries, 1);
  handler.failures.erase("a1");
  harness.run_for(1h, handler);
  const ParkedView view = harness.get_parked("a");
  EXPECT_EQ(view.status, Status::exhausted);
  EXPECT_EQ(handler.calls["a2"], 3 + 2);
  EXPECT_EQ(view.first_reason, "first");
  EXPECT_EQ(view.reason, "second");
  EXPECT_EQ(view.held(), 2U);
}

TEST(Parking, AKeylessRecordParksAlone) {
  ShardHarness harness;
  ScriptedHandler handler{.failures = {{"500", reject("bad")}}};
  for (int i = 0; i < 1000; ++i) harness.produce(std::nullopt, std::to_string(i));
  harness.run_until_idle(handler);
  EXPECT_EQ(handler.handled.size(), 999U);
  ASSERT_EQ(harness.list_parked().size(), 1U);
  EXPECT_EQ(harness.list_parked()[0].ref.key, std::nullopt);
}

TEST(Parking, KeysAreComparedWholeAndAnEmptyOneIsAKey) {
  ShardHarness harness;
  ScriptedHandler handler{.failures = {{"long", reject("bad")}, {"empty", reject("bad")}}};
  const std::string start(2'000'000, 'k');
  harness.produce(start + "1", "long");
  harness.produce("", "empty");
  harness.run_until_idle(handler);
  harness.take_over();
  harness.produce(start + "1", "held");
  harness.produce("", "held");
  harness.produce(start + "2", "other");
  harness.produce(std::nullopt, "keyless");
  harness.run_until_idle(handler);
  EXPECT_EQ(handler.handled, (Values{"other", "keyless"}));
  EXPECT_EQ(harness.state.held_count(), 4U);
  for (const auto& [number, bytes] : harness.state.entries()) EXPECT_LT(bytes.size(), 2000U);
}

TEST(Parking, ABacklogDrainsInOrderWhileNewRecordsArrive) {
  ShardHarness harness{{},
                       {.max_memory_bytes = 10'000,
                        .max_buffered_bytes = 20'000,
                        .max_buffered_bytes_per_key = 5'000,
                        .target_commit_bytes = 50'000}};
  ScriptedHandler handler{.failures = {{"0", reject("bad")}}};
  int produced = 0;
  while (produced < 5000) harness.produce("a", std::to_string(produced++));
  harness.produce("b", "healthy");
  harness.run_until_idle(handler);
  EXPECT_EQ(handler.handled, Values{"healthy"});
  EXPECT_EQ(harness.get_parked("a").held(), 5000U);

  int expected = 0;
  harness.send_action(ShardHarness::make_action(Action::Kind::retry, harness.get_parked("a")));
  harness.run_until_idle([&](const Delivery& delivery) {
    EXPECT_EQ(delivery.value(), std::to_string(expected));
    if (++expected % 3 == 0) harness.produce("a", std::to_string(produced++));
    return ok();
  });
  EXPECT_EQ(expected, produced);
  EXPECT_TRUE(harness.held.empty());
}

TEST(Parking, ASlowKeyDelaysNoOtherAndStaysOutOfTheLedger) {
  ShardHarness harness{{}, {.max_buffered_bytes = 2'000, .max_buffered_bytes_per_key = 500}};
  for (int i = 0; i < 3000; ++i) harness.produce(i % 100 == 99 ? "quick" : "slow", std::to_string(i));
  const auto slow = harness.start_next_call();
  ScriptedHandler handler;
  harness.run_until_idle(handler);
  EXPECT_EQ(handler.handled.size(), 30U);
  EXPECT_TRUE(harness.held.empty());
  EXPECT_LE(harness.state.checkpoint()->positions[0].pending_keys.size(), 2U);

  handler = {};
  harness.finish_call(*slow, ok());
  harness.run_until_idle(handler);
  EXPECT_EQ(handler.handled.size(), 3000U - 30 - 1);
  EXPECT_TRUE(std::ranges::is_sorted(handler.handled, {}, [](const std::string& value) { return std::stoi(value); }));
}

TEST(Parking, DeferredKeysAreReplayedEvenAtTheMarkLimit) {
  ShardHarness harness{{}, {.max_queue_count = 4, .max_buffered_bytes = 1, .max_buffered_bytes_per_key = 1}, 2};
  harness.batch_size = 500;
  for (int i = 0; i < 400; ++i) harness.produce("busy " + std::to_string(i / 4), "", 0);
  for (int i = 0; i < 100; ++i) harness.produce("single " + std::to_string(i), "", 1);

  // Each call ends only after the next has been requested, so its key's later records are read while it is open.
  int handled = 0;
  for (std::optional<Call> open = harness.start_next_call(); open; ++handled) {
    std::optional<Call> next = harness.start_next_call();
    harness.finish_call(*open, ok());
    open = next ? std::move(next) : harness.start_next_call();
  }
  EXPECT_EQ(handled, 500);
}

TEST(Parking, AnEntryDoesNotGrowWithItsFailures) {
  ShardHarness harness{{.retries = {.max_retries = 1000, .backoff = 1s, .max_backoff = 1s}}};
  produce(harness, {"a1"});
  const auto fail = [](const Delivery& delivery) { return retry("attempt " + std::to_string(delivery.attempt())); };
  harness.run_for(5s, fail);
  const std::size_t early = harness.state.entries().begin()->second.size();
  harness.run_for(1h, fail);
  EXPECT_EQ(harness.get_parked("a").retries, 1000);
  EXPECT_EQ(harness.get_parked("a").reason, "attempt 1003");
  EXPECT_LE(harness.state.entries().begin()->second.size(), early + 8);
}

TEST(Parking, AHungCallParksItsKeyAndKeepsItBusy) {
  ShardHarness harness{{.timeout = 1s}};
  produce(harness, {"a1", "a2", "b1"});
  const auto hung = harness.start_next_call();
  ScriptedHandler handler;
  harness.run_for(1h, handler);
  EXPECT_EQ(handler.handled, Values{"b1"});
  EXPECT_THAT(harness.get_parked("a").reason, HasSubstr("no answer within 1s"));

  harness.finish_call(*hung, ok());
  harness.run_until_idle(handler);
  EXPECT_EQ(handler.handled, (Values{"b1", "a2"}));
  EXPECT_TRUE(harness.list_parked().empty());
}

TEST(Parking, ConcurrentHangingCallsAllPark) {
  ShardHarness harness{{.timeout = 1s}};
  produce_keys(harness, "k", 64);
  while (harness.start_next_call()) {
  }
  ScriptedHandler handler;
  harness.run_for(2s, handler);
  EXPECT_EQ(harness.list_parked().size(), 64U);
}

TEST(Parking, ADeposedOwnerStartsNoCall) {
  ShardHarness harness;
  produce(harness, {"a1", "b1"});
  ASSERT_TRUE(harness.start_next_call());
  harness.deposed.request_stop();
  EXPECT_FALSE(harness.start_next_call());
}

TEST(Parking, ATakeoverKeepsTheScheduleAndALostCallSpendsNoRetry) {
  ShardHarness harness;
  ScriptedHandler handler{.failures = {{"a1", retry("no")}}};
  produce(harness, {"a1", "a2"});
  harness.run_for(6s, handler);
  const ParkedView before = harness.get_parked("a");
  harness.take_over();
  harness.run_for(*before.next_retry_at - harness.clock.now() - 1ms, handler);
  EXPECT_EQ(handler.calls["a1"], 4);
  harness.advance_time(1ms);
  ASSERT_EQ(harness.start_next_call()->delivery.attempt(), 5);
  const auto busy = harness.shard->get_busy_keys();

  harness.take_over();
  EXPECT_EQ(harness.get_parked("a"), before);
  harness.shard->set_excluded_keys(busy);
  harness.run_for(1min, handler);
  EXPECT_EQ(handler.calls["a1"], 4);
  harness.shard->set_excluded_keys({});
  handler = {};
  harness.run_for(1s, handler);
  EXPECT_EQ(handler.handled, (Values{"a1", "a2"}));
}

TEST(Parking, AnOwnerWhoseClockIsAnHourBehindRetriesOnTime) {
  ShardHarness harness;
  ScriptedHandler handler{.failures = {{"a1", retry("no")}}};
  produce(harness, {"a1"});
  harness.run_for(1s, handler);
  harness.clock.advance(-1h);
  harness.take_over();
  harness.run_for(3s, handler);
  EXPECT_EQ(handler.calls["a1"], 3);
  harness.run_for(3s, handler);
  EXPECT_EQ(handler.calls["a1"], 4);
}

TEST(Parking, ACrashRepeatsOnlyWhatWasUnfinishedAtTheLastCommit) {
  ShardHarness harness;
  produce(harness, {"a1", "b1", "a2", "b2", "c1"});
  harness.produce(std::nullopt, "x");
  ASSERT_EQ(harness.start_next_call()->delivery.value(), "a1");
  for (const char* value : {"b1", "b2", "c1"}) {
    const auto call = harness.start_next_call();
    ASSERT_EQ(call->delivery.value(), value);
    harness.finish_call(*call, ok());
  }
  ASSERT_EQ(harness.start_next_call()->delivery.value(), "x");
  harness.commit();
  harness.take_over();
  ScriptedHandler handler;
  harness.run_until_idle(handler);
  EXPECT_EQ(handler.handled, (Values{"a1", "a2", "x"}));
}

TEST(Parking, MissingHeldRecordsAreReportedAndNotSkipped) {
  ShardHarness harness;
  ScriptedHandler handler{.failures = {{"a1", retry("no")}}};
  produce(harness, {"a1", "a2"});
  harness.run_for(1s, handler);
  harness.held.erase(harness.held.begin());
  harness.take_over();
  handler = {};
  harness.run_for(1h, handler);
  EXPECT_EQ(handler.handled, Values{});
  EXPECT_THAT(*harness.shard->get_summary().problem, HasSubstr("1 held records are missing"));
}

TEST(Parking, UndeliveredResolutionsAreKeptUpToALimit) {
  ShardHarness harness{{.attempts = 1}, {.max_outbox_size = 10}};
  for (int round = 0; round < 25; ++round) {
    produce_keys(harness, std::to_string(round) + "-", 1);
    harness.run_for(6s, [](const Delivery& delivery) { return delivery.attempt() == 1 ? retry("no") : ok(); });
  }
  EXPECT_EQ(harness.resolutions.size(), 25U);
  harness.take_over();
  const auto undelivered = harness.shard->get_outbox().list_undelivered(100);
  ASSERT_EQ(undelivered.size(), 10U);
  EXPECT_THAT(undelivered.back().second, HasSubstr("24-0"));
  for (const auto& message : undelivered) harness.shard->mark_delivered(message.first);
  EXPECT_TRUE(harness.shard->get_outbox().list_undelivered(100).empty());
  harness.commit();
  EXPECT_TRUE(harness.state.outbox().empty());
}

}  // namespace
}  // namespace layby::subscription
