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

class Actions : public testing::Test {
 protected:
  void SetUp() override {
    produce(harness, {"a1", "a2", "a3"});
    harness.run_for(1s, handler);
  }
  Action make_entry_action(Kind kind) { return ShardHarness::make_action(kind, harness.get_parked("a")); }
  Result execute_action(const Action& action) { return harness.execute_action(action, handler).value().result; }

  ShardHarness harness;
  ScriptedHandler handler{.failures = {{"a1", retry("no")}}};
};

TEST_F(Actions, ARetryIsAnsweredWithItsResult) {
  handler.failures["a1"] = retry("still no");
  const Action first = make_entry_action(Kind::retry);
  EXPECT_EQ(execute_action(first), Result::failed);
  EXPECT_EQ(harness.find_answer(first)->detail, "still no");
  EXPECT_EQ(harness.get_parked("a").retries, 0);
  EXPECT_EQ(execute_action(first), Result::refused);
  EXPECT_EQ(handler.calls["a1"], 4);

  handler = {};
  const Action second = make_entry_action(Kind::retry);
  EXPECT_EQ(execute_action(second), Result::done);
  EXPECT_EQ(handler.handled, (Values{"a1", "a2", "a3"}));
  EXPECT_EQ(harness.resolutions.at(0).outcome, Outcome::retried);
  EXPECT_EQ(execute_action(second), Result::not_parked);
}

TEST_F(Actions, AnAcceptedRetryIsStoredButNotPublished) {
  const ParkedView before = harness.get_parked("a");
  const Action retry = make_entry_action(Kind::retry);
  harness.send_action(retry);
  const Commit commit = harness.shard->begin_commit();
  harness.store_commit(commit);
  harness.shard->finish_commit(commit);
  EXPECT_TRUE(commit.changed.empty());
  EXPECT_EQ(harness.get_parked("a"), before);

  harness.take_over();
  ASSERT_TRUE(harness.start_next_call());
  produce(harness, {"a4"});
  EXPECT_FALSE(harness.start_next_call());
  harness.commit();
  EXPECT_EQ(harness.get_parked("a").held(), 4);
  EXPECT_GT(harness.get_parked("a").stamp, before.stamp);

  harness.take_over();
  handler = {};
  harness.run_until_idle(handler);
  EXPECT_EQ(harness.find_answer(retry).value().result, Result::done);
}

// Ops treats an action as complete once its entry is as new as its answer.
TEST_F(Actions, AnAnswerCommittedWithAPendingRetryHasTheEntrysStamp) {
  ASSERT_EQ(execute_action(make_entry_action(Kind::mark_unrecoverable)), Result::done);
  for (const bool retry_first : {true, false}) {
    const Action mark = make_entry_action(Kind::mark_unrecoverable);
    const Action retry = make_entry_action(Kind::retry);
    harness.send_action(retry_first ? retry : mark);
    harness.send_action(retry_first ? mark : retry);
    harness.commit();
    EXPECT_EQ(harness.get_parked("a").stamp, harness.find_answer(mark).value().stamp);
    handler.failures["a1"] = reject("still no");
    harness.run_until_idle(handler);
  }
}

TEST_F(Actions, ASkipArchivesTheRecordWithOperatorAndNote) {
  Action skip = make_entry_action(Kind::skip);
  skip.note = "a duplicate";
  EXPECT_EQ(execute_action(skip), Result::done);
  EXPECT_EQ(handler.handled, (Values{"a2", "a3"}));
  EXPECT_THAT(harness.archive, ElementsAre(AllOf(HasSubstr(R"("value":"a1")"), HasSubstr(R"("by":"operator")"),
                                                 HasSubstr(R"("note":"a duplicate")"))));
  EXPECT_EQ(harness.resolutions.at(0).outcome, Outcome::skipped);
  EXPECT_TRUE(harness.held.empty());
}

TEST_F(Actions, NoLaterRecordIsCalledBeforeASkipIsCommitted) {
  harness.send_action(make_entry_action(Kind::skip_all));
  EXPECT_FALSE(harness.start_next_call());
  const Commit commit = harness.shard->begin_commit();
  produce(harness, {"a4"});
  EXPECT_FALSE(harness.start_next_call());
  harness.shard->finish_commit(commit);
  EXPECT_EQ(harness.start_next_call()->delivery.value(), "a4");
}

TEST_F(Actions, ADuplicateOrStaleSkipIsRefused) {
  handler.failures["a2"] = reject("bad too");
  const Action skip = make_entry_action(Kind::skip);
  const Action stale = make_entry_action(Kind::skip);
  EXPECT_EQ(execute_action(skip), Result::done);
  EXPECT_EQ(execute_action(skip), Result::refused);
  EXPECT_EQ(execute_action(stale), Result::refused);
  EXPECT_EQ(harness.archive.size(), 1U);

  handler.failures = {{"a4", reject("parks anew")}};
  EXPECT_EQ(execute_action(make_entry_action(Kind::retry)), Result::done);
  produce(harness, {"a4"});
  harness.run_until_idle(handler);
  EXPECT_EQ(execute_action(stale), Result::not_parked);
  EXPECT_EQ(harness.archive.size(), 1U);
}

TEST_F(Actions, SkipAllKeepsRecordsBeyondItsTail) {
  const Action skip = make_entry_action(Kind::skip_all);
  produce(harness, {"a4"});
  harness.run_until_idle(handler);
  EXPECT_EQ(execute_action(skip), Result::done);
  EXPECT_EQ(harness.archive.size(), 3U);
  EXPECT_EQ(handler.handled, Values{"a4"});
}

TEST_F(Actions, ALongSkipContinuesAfterACrash) {
  harness.limits.target_commit_bytes = 1;
  harness.take_over();
  const Action skip = make_entry_action(Kind::skip_all);
  harness.send_action(skip);
  harness.commit();
  ASSERT_EQ(harness.archive.size(), 1U);
  harness.take_over();
  harness.run_until_idle(handler);
  EXPECT_EQ(harness.archive.size(), 3U);
  EXPECT_EQ(harness.find_answer(skip)->result, Result::done);
  EXPECT_EQ(handler.handled, Values{});
}

TEST_F(Actions, AnAutomaticRetryThatFailsLeavesTheActionValid) {
  const Action skip = make_entry_action(Kind::skip);
  harness.run_for(1min, handler);
  ASSERT_GT(harness.get_parked("a").retries, 0);
  EXPECT_EQ(execute_action(skip), Result::done);
}

TEST_F(Actions, ASkipIsRefusedIfTheOpenCallSucceeds) {
  const Action skip = make_entry_action(Kind::skip);
  harness.send_action(make_entry_action(Kind::retry));
  const auto call = harness.start_next_call();
  EXPECT_EQ(harness.execute_action(skip, handler), std::nullopt);
  harness.finish_call(*call, ok());
  harness.run_until_idle(handler);
  EXPECT_EQ(harness.find_answer(skip)->result, Result::refused);
  EXPECT_TRUE(harness.archive.empty());
  EXPECT_EQ(handler.handled, (Values{"a2", "a3"}));
}

TEST_F(Actions, ASkipFollowsAnOpenCallThatFails) {
  const Action skip = make_entry_action(Kind::skip);
  harness.advance_time(5s);
  const auto call = harness.start_next_call();
  EXPECT_EQ(harness.execute_action(skip, handler), std::nullopt);
  harness.finish_call(*call, retry("no"));
  harness.run_until_idle(handler);
  EXPECT_EQ(harness.find_answer(skip)->result, Result::done);
  EXPECT_EQ(harness.archive.size(), 1U);
}

TEST_F(Actions, AnActionWaitsForItsRecordToLoad) {
  const Action skip = make_entry_action(Kind::skip);
  harness.take_over(false);
  EXPECT_EQ(harness.execute_action(skip, handler), std::nullopt);
  while (harness.load_next_held_record()) harness.run_until_idle(handler);
  EXPECT_EQ(harness.find_answer(skip)->result, Result::done);
  EXPECT_EQ(handler.handled, (Values{"a2", "a3"}));
}

TEST_F(Actions, MarkActionsAndRetrySpecsChangeTheSchedule) {
  EXPECT_EQ(execute_action(make_entry_action(Kind::mark_unrecoverable)), Result::done);
  harness.run_for(1h, handler);
  EXPECT_EQ(handler.calls["a1"], 3);

  Action spec = make_entry_action(Kind::set_retry_spec);
  spec.retry_spec = {.max_retries = 2, .backoff = 1s, .max_backoff = 1s};
  EXPECT_EQ(execute_action(spec), Result::done);
  EXPECT_EQ(execute_action(make_entry_action(Kind::mark_recoverable)), Result::done);
  harness.run_for(3s, handler);
  EXPECT_EQ(handler.calls["a1"], 5);
  EXPECT_EQ(harness.get_parked("a").status, Status::exhausted);

  spec.id = "more";
  spec.retry_spec->max_retries = 3;
  EXPECT_EQ(execute_action(spec), Result::done);
  EXPECT_EQ(harness.get_parked("a").status, Status::scheduled);
}

TEST_F(Actions, APauseSurvivesATakeover) {
  EXPECT_EQ(execute_action(ShardHarness::make_action(Kind::pause, {})), Result::done);
  produce(harness, {"b1"});
  harness.take_over();
  handler = {};
  harness.run_for(1h, handler);
  EXPECT_EQ(handler.handled, Values{});
  EXPECT_TRUE(harness.shard->get_summary().paused);
  EXPECT_EQ(execute_action(make_entry_action(Kind::retry)), Result::refused);
  EXPECT_EQ(execute_action(ShardHarness::make_action(Kind::resume, {})), Result::done);
  EXPECT_EQ(handler.handled.size(), 4U);
}

TEST_F(Actions, APauseThatIsSentAgainDoesNotUndoTheResume) {
  const Action pause = ShardHarness::make_action(Kind::pause, {});
  EXPECT_EQ(execute_action(pause), Result::done);
  EXPECT_EQ(execute_action(ShardHarness::make_action(Kind::resume, {})), Result::done);
  harness.take_over();
  EXPECT_EQ(execute_action(pause), Result::refused);
  EXPECT_FALSE(harness.shard->get_summary().paused);
}

TEST_F(Actions, ASkipExecutesDuringAPauseOnceItsRecordHasLoaded) {
  EXPECT_EQ(execute_action(ShardHarness::make_action(Kind::pause, {})), Result::done);
  harness.take_over(false);
  const Action skip = make_entry_action(Kind::skip_all);
  EXPECT_EQ(harness.execute_action(skip, handler), std::nullopt);
  while (harness.load_next_held_record()) harness.run_until_idle(handler);
  EXPECT_EQ(harness.find_answer(skip).value().result, Result::done);
}

TEST_F(Actions, ARetryIsAnsweredInAnOutage) {
  produce_keys(harness, "k", 500);
  handler.outage = retry("down");
  harness.run_for(1min, handler);
  const Action retry = make_entry_action(Kind::retry);
  harness.send_action(retry);
  harness.run_for(31s, handler);
  EXPECT_EQ(harness.find_answer(retry).value().result, Result::failed);
}

TEST_F(Actions, LongDrainsDoNotDelayOtherRetries) {
  harness.options.pause_after_rejects = 0;
  harness.take_over();
  handler.outage = reject("bad");
  for (int round = 0; round < 20; ++round) produce_keys(harness, "k", 500);
  harness.run_until_idle(handler);
  for (const ParkedView& view : harness.list_parked())
    harness.send_action(ShardHarness::make_action(Kind::retry, view));
  for (int calls = 0; calls < 2000; ++calls) harness.finish_call(harness.start_next_call().value(), ok());
  harness.commit();
  EXPECT_EQ(harness.answers.size(), 501U);
}

TEST_F(Actions, AGapThatOpenedAfterTheCommandIsNotAccepted) {
  const Action accept = ShardHarness::make_action(Kind::accept_gap, {});
  harness.commands.push_back(accept);
  produce(harness, {"b1", "b2"});
  harness.source_start[0] = 4;
  harness.take_over();
  harness.run_until_idle(handler);
  EXPECT_EQ(harness.find_answer(accept).value().result, Result::refused);
  EXPECT_EQ(handler.handled, Values{});
}

TEST_F(Actions, ANewPartitionDoesNotWaitPastTheLimitOfAnOldOne) {
  produce(harness, {"b1", "b2"});
  harness.source.emplace_back();
  harness.produce("c", "c1", 1);
  harness.take_over();
  harness.shard->get_partitions().set_limits({{{"orders", 0}, 4}, {{"orders", 1}, 1}});
  harness.run_until_idle(handler);
  EXPECT_THAT(handler.handled, testing::UnorderedElementsAre("b1", "c1"));
  EXPECT_TRUE(harness.shard->is_idle());
}

TEST_F(Actions, AGapStopsThePartitionUntilItIsAccepted) {
  produce(harness, {"b1", "b2", "b3"});
  harness.source_start[0] = 5;
  harness.run_until_idle(handler);
  harness.observe_source();
  harness.run_until_idle(handler);
  EXPECT_EQ(handler.handled, Values{});
  EXPECT_THAT(*harness.shard->get_summary().problem, HasSubstr("offsets 3 to 4 were deleted"));
  harness.take_over();
  EXPECT_THAT(*harness.shard->get_summary().problem, HasSubstr("offsets 3 to 4 were deleted"));

  EXPECT_EQ(execute_action(ShardHarness::make_action(Kind::accept_gap, {})), Result::done);
  EXPECT_EQ(handler.handled, Values{"b3"});
  EXPECT_EQ(harness.shard->get_summary().problem, std::nullopt);
}

TEST_F(Actions, ARecreatedTopicIsReadFromItsStartOnceAccepted) {
  harness.topic_id = "second";
  harness.source = {{}};
  produce(harness, {"b1", "a4", "b2", "b3"});
  for (const bool restart : {false, true}) {
    restart ? harness.take_over() : harness.observe_source();
    harness.run_until_idle(handler);
    EXPECT_EQ(handler.handled, Values{});
    EXPECT_THAT(*harness.shard->get_summary().problem, HasSubstr("recreated"));
  }
  EXPECT_EQ(execute_action(ShardHarness::make_action(Kind::accept_gap, {})), Result::done);
  EXPECT_EQ(handler.handled, (Values{"b1", "b2", "b3"}));
  EXPECT_EQ(harness.get_parked("a").held(), 4U);
}

TEST_F(Actions, ATruncatedSourceStopsUntilTheGapIsAccepted) {
  harness.source[0].resize(1);
  harness.take_over();
  produce(harness, {"b1", "b2", "b3"});
  harness.observe_source();
  harness.run_until_idle(handler);
  EXPECT_THAT(*harness.shard->get_summary().problem, HasSubstr("the broker lost records"));
  EXPECT_EQ(execute_action(ShardHarness::make_action(Kind::accept_gap, {})), Result::done);
  EXPECT_EQ(handler.handled, (Values{"b1", "b2", "b3"}));
}

TEST_F(Actions, AKeyThatMovesToANewPartitionKeepsItsOrder) {
  for (int i = 0; i < 200; ++i) harness.produce("b", "old");
  harness.source.emplace_back();
  harness.produce("b", "new", 1);
  harness.produce("a", "a4", 1);
  harness.observe_source();
  harness.run_until_idle(handler);
  ASSERT_EQ(handler.handled.size(), 201U);
  EXPECT_EQ(handler.handled.back(), "new");
  EXPECT_EQ(harness.get_parked("a").held(), 4U);
}

}  // namespace
}  // namespace layby::subscription
