#include <gmock/gmock.h>

#include "subscription/shard/scripted_handler.hpp"

namespace layby::subscription {
namespace {

using namespace std::chrono_literals;
using Kind = Action::Kind;
using Result = Answer::Result;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;
using testing::UnorderedElementsAre;

class ShardLifecycle : public testing::Test {
 protected:
  Answer execute_action(const Action& action) { return harness.execute_action(action, handler).value(); }
  Result execute_action(Kind kind) { return execute_action(harness.make_subscription_action(kind)).result; }
  Action make_seek_action(Offset offset) const {
    return harness.make_subscription_action(Kind::seek, {{"orders", 0, offset}});
  }

  /// Advances the clock by one second, and reports this state of the group to the shard.
  void observe_group(int members, std::optional<broker::GroupOffset> offset) {
    harness.advance_time(1s);
    GroupSnapshot facts{.requested_at = harness.clock.now(), .member_count = members};
    if (offset) facts.offsets[{"orders", 0}] = *offset;
    harness.shard->observe(facts);
  }
  void observe_group_for(int seconds, int members, const std::optional<broker::GroupOffset>& offset) {
    for (; seconds > 0; --seconds) {
      observe_group(members, offset);
      harness.run_until_idle(handler);
    }
  }
  void enter_standby() {
    harness.state.apply_record(ledger::lifecycle_key, ledger::encode(ledger::LifecycleState{.standby = true}));
    harness.take_over();
  }
  [[nodiscard]] std::string get_problem() const { return harness.shard->get_summary().problem.value_or(""); }
  [[nodiscard]] Offset get_next_offset() const { return harness.state.checkpoint()->positions.at(0).next_offset; }
  static broker::GroupOffset make_foreign_offset(Offset offset) { return {offset, ""}; }
  static broker::GroupOffset make_own_offset(Offset offset) { return {offset, "uuid"}; }

  ShardHarness harness{{.topics = {"orders"}, .group = "billing", .standby = 10s, .attempts = 1}, {}, 2};
  ScriptedHandler handler;
};

TEST_F(ShardLifecycle, StandbyOutlastsAConsumerRestartAndEndsAtTheLastGroupOffset) {
  enter_standby();
  produce(harness, {"a0", "a1", "a2", "a3"});
  observe_group_for(30, 2, make_foreign_offset(1));
  observe_group_for(9, 0, make_foreign_offset(1));
  observe_group_for(1, 1, make_foreign_offset(1));
  observe_group_for(9, 0, make_foreign_offset(2));
  observe_group_for(10, 0, make_foreign_offset(3));
  EXPECT_THAT(handler.handled, IsEmpty());
  EXPECT_THAT(harness.shard->get_mirrored_offsets().offsets, IsEmpty());
  EXPECT_EQ(harness.shard->get_summary().stage, Stage::standby);

  harness.produce("b", "in a partition with no offset", 1);
  observe_group_for(1, 0, make_foreign_offset(3));
  EXPECT_THAT(handler.handled, UnorderedElementsAre("a3", "in a partition with no offset"));
  EXPECT_EQ(harness.shard->get_summary().stage, std::nullopt);
}

TEST_F(ShardLifecycle, ARetryIsRefusedInStandby) {
  handler.failures = {{"a0", reject("no")}};
  produce(harness, {"a0"});
  harness.run_until_idle(handler);
  enter_standby();
  EXPECT_THAT(execute_action(ShardHarness::make_action(Kind::retry, harness.get_parked("a"))).detail,
              HasSubstr("in standby"));
  observe_group_for(11, 0, make_foreign_offset(1));
  EXPECT_EQ(handler.calls["a0"], 1);
}

TEST_F(ShardLifecycle, AGapBetweenGroupPollsDoesNotCountAsIdleTime) {
  enter_standby();
  observe_group_for(5, 0, make_foreign_offset(0));
  harness.advance_time(1min);
  observe_group_for(10, 0, make_foreign_offset(0));
  EXPECT_EQ(harness.shard->get_summary().stage, Stage::standby);
}

TEST_F(ShardLifecycle, AJoinCountsOnlyOnceItIsCommitted) {
  enter_standby();
  produce(harness, {"a0", "a1"});
  observe_group_for(10, 0, make_foreign_offset(1));
  observe_group(0, make_foreign_offset(1));
  EXPECT_THAT(harness.shard->get_mirrored_offsets().offsets, IsEmpty());
  harness.take_over();
  observe_group_for(1, 1, make_foreign_offset(1));
  EXPECT_EQ(harness.shard->get_summary().stage, Stage::standby);
  EXPECT_EQ(get_problem(), "");
}

TEST_F(ShardLifecycle, OwnMirroredOffsetsAreNeverAConflict) {
  enter_standby();
  produce(harness, {"a0", "a1", "a2", "a3"});
  observe_group_for(11, 0, make_foreign_offset(1));
  harness.take_over();
  for (const auto& offset : {std::optional{make_foreign_offset(1)},
                             {make_own_offset(3)},
                             {make_own_offset(2)},
                             {},
                             {make_own_offset(9)},
                             {make_foreign_offset(4)}}) {
    observe_group_for(1, 0, offset);
    EXPECT_EQ(get_problem(), "");
    EXPECT_THAT(harness.shard->get_mirrored_offsets().offsets,
                testing::Contains(Pair(broker::TopicPartition{"orders", 0}, 4)));
  }
}

TEST_F(ShardLifecycle, AGroupResetToTheStartOffsetIsAConflict) {
  enter_standby();
  produce(harness, {"a0", "a1", "a2"});
  observe_group_for(11, 0, make_foreign_offset(1));
  observe_group_for(1, 0, make_own_offset(3));
  observe_group_for(1, 0, make_foreign_offset(1));
  EXPECT_THAT(get_problem(), HasSubstr("orders [0] is at 1 in the group and at 3 in the ledger"));
}

TEST_F(ShardLifecycle, AGroupConflictPersistsUntilASeek) {
  produce(harness, {"a0"});
  observe_group_for(1, 0, {});
  observe_group_for(1, 1, make_own_offset(1));
  EXPECT_THAT(get_problem(), AllOf(HasSubstr("consumers have joined the group billing"), HasSubstr("layby seek")));
  produce(harness, {"a1", "a2"});
  harness.take_over();
  observe_group_for(60, 0, make_foreign_offset(2));
  EXPECT_EQ(execute_action(Kind::resume), Result::refused);
  EXPECT_THAT(harness.shard->get_mirrored_offsets().offsets, IsEmpty());

  EXPECT_EQ(execute_action(harness.make_subscription_action(Kind::seek, {{"orders", 0, 2, 2}})).result, Result::done);
  EXPECT_EQ(execute_action(Kind::resume), Result::done);
  observe_group_for(1, 0, make_foreign_offset(2));
  EXPECT_EQ(get_problem(), "");
  EXPECT_EQ(handler.handled, (Values{"a0", "a2"}));
}

TEST_F(ShardLifecycle, ASeekNeedsAPauseAndItsPreviewAndIsAppliedOnce) {
  produce(harness, {"a0", "a1"});
  harness.run_until_idle(handler);
  const Action stale = make_seek_action(0);
  EXPECT_THAT(execute_action(make_seek_action(0)).detail, HasSubstr("not paused"));
  produce(harness, {"a2"});
  harness.run_until_idle(handler);
  execute_action(Kind::pause);
  EXPECT_THAT(execute_action(stale).detail, HasSubstr("changed since the preview"));

  const Action seek = make_seek_action(1);
  harness.send_action(seek);
  harness.take_over();
  harness.run_until_idle(handler);
  EXPECT_EQ(harness.find_answer(seek)->result, Result::done);
  execute_action(Kind::resume);
  execute_action(Kind::pause);
  EXPECT_EQ(execute_action(seek).result, Result::refused);
  EXPECT_EQ(handler.handled, (Values{"a0", "a1", "a2", "a1", "a2"}));
}

TEST_F(ShardLifecycle, ASeekDropsUnfinishedRecordsOnlyInThePartitionsThatItMoves) {
  produce(harness, {"a0", "a1", "a2"});
  harness.produce("b", "b0", 1);
  harness.produce("b", "b1", 1);
  const auto first = harness.start_next_call();
  const auto second = harness.start_next_call();
  EXPECT_FALSE(harness.start_next_call());
  execute_action(Kind::pause);
  EXPECT_THAT(execute_action(make_seek_action(2)).detail, HasSubstr("calls are still open"));
  harness.finish_call(*first, unreachable("down"));
  harness.finish_call(*second, unreachable("down"));
  harness.commit();

  EXPECT_EQ(execute_action(make_seek_action(2)).result, Result::done);
  execute_action(Kind::resume);
  harness.run_for(1min, handler);
  EXPECT_THAT(handler.handled, UnorderedElementsAre("a2", "b0", "b1"));
}

TEST_F(ShardLifecycle, ARewindAppendsBehindAParkedKeysHeldRecords) {
  handler.failures = {{"a1", reject("no")}};
  produce(harness, {"a0", "a1", "a2"});
  harness.run_until_idle(handler);
  execute_action(Kind::pause);
  execute_action(make_seek_action(0));
  execute_action(Kind::resume);
  EXPECT_EQ(harness.get_parked("a").held(), 5U);
  handler.failures.clear();
  execute_action(ShardHarness::make_action(Kind::retry, harness.get_parked("a")));
  EXPECT_EQ(handler.handled, (Values{"a0", "a1", "a2", "a0", "a1", "a2"}));
}

TEST_F(ShardLifecycle, ASeekClearsAGap) {
  produce(harness, {"a0", "a1", "a2"});
  harness.source_start[0] = 1;
  harness.take_over();
  ASSERT_THAT(get_problem(), HasSubstr("accept-gap"));
  execute_action(Kind::pause);
  execute_action(make_seek_action(2));
  execute_action(Kind::resume);
  EXPECT_EQ(get_problem(), "");
  EXPECT_EQ(handler.handled, Values{"a2"});
}

TEST_F(ShardLifecycle, StopIntakeFinishesMarkedKeysEvenAfterACrash) {
  produce(harness, {"a0", "b1", "a2", "b3"});
  const auto slow = harness.start_next_call();
  harness.run_until_idle(handler);
  produce(harness, {"a4", "b5"});
  harness.send_action(harness.make_subscription_action(Kind::stop_intake));
  harness.run_until_idle(handler);
  EXPECT_THAT(execute_action(harness.make_subscription_action(Kind::retire)).detail, HasSubstr("changed since"));
  EXPECT_FALSE(harness.shard->get_mirrored_offsets().is_final);

  harness.take_over();
  harness.run_until_idle(handler);
  EXPECT_EQ(handler.handled, (Values{"b1", "b3", "a0", "a2"}));
  EXPECT_TRUE(harness.shard->get_mirrored_offsets().is_final);
  EXPECT_EQ(harness.shard->get_mirrored_offsets().offsets.at({"orders", 0}), 4);
  EXPECT_EQ(execute_action(Kind::retire), Result::done);
  EXPECT_THAT(harness.shard->get_mirrored_offsets().offsets, IsEmpty());
}

TEST_F(ShardLifecycle, RetirementWithHeldRecordsRequiresACurrentExport) {
  handler.failures = {{"a0", retry("no")}};
  produce(harness, {"a0", "a1"});
  harness.run_until_idle(handler);
  EXPECT_THAT(execute_action(harness.make_subscription_action(Kind::retire)).detail,
              HasSubstr("intake has not been stopped"));
  execute_action(Kind::stop_intake);
  harness.run_for(1h, handler);
  EXPECT_EQ(handler.calls["a0"], 1);
  EXPECT_THAT(execute_action(harness.make_subscription_action(Kind::retire)).detail, HasSubstr("held records"));

  const auto make_exported_retire_action = [&] {
    Action retire = harness.make_subscription_action(Kind::retire);
    retire.previewed->exported_to = "held.jsonl";
    return retire;
  };
  const Action stale = make_exported_retire_action();
  execute_action(ShardHarness::make_action(Kind::mark_unrecoverable, harness.get_parked("a")));
  EXPECT_EQ(execute_action(stale).result, Result::refused);
  EXPECT_EQ(execute_action(make_exported_retire_action()).result, Result::done);

  produce(harness, {"b2"});
  harness.take_over();
  EXPECT_EQ(execute_action(Kind::resume), Result::refused);
  EXPECT_EQ(execute_action(ShardHarness::make_action(Kind::retry, harness.get_parked("a"))).result, Result::refused);
  EXPECT_EQ(execute_action(Kind::stop_intake), Result::done);
  EXPECT_THAT(handler.handled, IsEmpty());
  EXPECT_EQ(harness.state.lifecycle().retirement->exported_to, "held.jsonl");
}

TEST_F(ShardLifecycle, StopIntakeWhilePausedHoldsUnfinishedRecordsUntilResume) {
  produce(harness, {"a0", "b1", "a2"});
  const auto lost = harness.start_next_call();
  harness.run_until_idle(handler);
  execute_action(Kind::pause);
  harness.take_over();
  produce(harness, {"c3"});
  execute_action(Kind::stop_intake);
  harness.run_for(1h, handler);
  EXPECT_EQ(harness.get_parked("a").held(), 2U);
  EXPECT_EQ(get_next_offset(), 3);
  EXPECT_TRUE(harness.shard->get_mirrored_offsets().is_final);

  execute_action(Kind::resume);
  harness.run_for(1min, handler);
  EXPECT_THAT(handler.handled, UnorderedElementsAre("b1", "c3", "a0", "a2"));
  EXPECT_EQ(harness.shard->get_summary().stage, std::nullopt);
}

TEST_F(ShardLifecycle, AKeyThatWasSkippedWhileQueuedIsNotParkedAgain) {
  produce(harness, {"a0", "a1"});
  harness.run_until_idle([](const Delivery&) { return reject("no"); });
  harness.send_action(ShardHarness::make_action(Kind::retry, harness.get_parked("a")));
  harness.finish_call(harness.start_next_call().value(), ok());
  execute_action(Kind::pause);
  EXPECT_EQ(execute_action(ShardHarness::make_action(Kind::skip_all, harness.get_parked("a"))).result, Result::done);
  execute_action(Kind::stop_intake);
  EXPECT_THAT(harness.list_parked(), IsEmpty());
  EXPECT_EQ(harness.resolutions.size(), 1U);
}

TEST_F(ShardLifecycle, NoCallStartsBeforeTheAwaitedCommands) {
  produce(harness, {"a0"});
  harness.shard->await_commands(2);
  execute_action(Kind::accept_gap);
  EXPECT_THAT(handler.handled, IsEmpty());
  execute_action(Kind::accept_gap);
  EXPECT_THAT(handler.handled, ElementsAre("a0"));
}

}  // namespace
}  // namespace layby::subscription
