#include <algorithm>

#include <gmock/gmock.h>

#include "ops/api/action_submission.hpp"
#include "ops/leader/shard_monitor.hpp"
#include "samples.hpp"

namespace layby::ops {
namespace {

using testing::HasSubstr;
using Result = Answer::Result;

class OpsAggregate : public testing::Test, public AggregateHarness {
 protected:
  [[nodiscard]] std::string get_rejection_reason(const std::string& id) const {
    const ActionRecord record = view.find_action(id).value();
    return record.get_verdict() != nullptr && record.get_verdict()->result == Result::refused
               ? record.get_verdict()->detail
               : "";
  }
};

ParkedView make_external_entry(Time failed_at) {
  ParkedView view = make_parked_view(1);
  view.ref.parking.reset();
  view.stamp.reset();
  view.failed_at = failed_at;
  return view;
}

TEST_F(OpsAggregate, DuplicateInputAddsNoLogRecord) {
  const ParkedView resolved_entry = make_parked_view(2);
  const Answer answer = make_answer(make_action(resolved_entry, "a"), Result::done, 2);
  EXPECT_GT(handle_inputs(make_parked_view(1), resolved_entry, make_resolution(resolved_entry, Outcome::retried),
                          answer, make_summary(2)),
            0U);
  now += 1min;
  EXPECT_EQ(handle_inputs(make_parked_view(1), resolved_entry, make_resolution(resolved_entry, Outcome::retried),
                          answer, make_summary(2)),
            0U);
}

TEST_F(OpsAggregate, StampsOrderRecordsRegardlessOfClocks) {
  ParkedView old_owner = make_parked_view(1, 900);
  old_owner.last_failed_at = base_time + 1h;
  ParkedView new_owner = make_parked_view(1);
  new_owner.stamp = make_stamp(2, 7);
  new_owner.last_failed_at = base_time - 1h;
  handle_inputs(old_owner, new_owner);
  EXPECT_EQ(handle_inputs(old_owner), 0U);
  EXPECT_EQ(get_entry(new_owner).view, new_owner);
}

TEST_F(OpsAggregate, EveryPermutationOfMessagesGivesTheReportedOutcome) {
  std::array order{0, 1, 2, 3, 4};
  std::uint64_t number = 0;
  do {
    const ParkedView first = make_parked_view(++number);
    for (const int step : order) {
      if (step == 0) handle_inputs(first);
      if (step == 1) handle_inputs(make_parked_view(number, 2));
      if (step == 2) handle_inputs(make_resolution(make_parked_view(number, 2), Outcome::skipped));
      if (step == 3) handle_inputs(make_answer(make_action(first, std::to_string(number)), Result::not_parked, 4));
      if (step == 4)
        run_batch([&](Aggregate& aggregate) { aggregate.entries().mark_absent(get_entry_id(first), make_stamp(5)); });
    }
    ASSERT_EQ(get_outcome(first), "SKIPPED") << testing::PrintToString(order);
  } while (std::ranges::next_permutation(order).found);
  EXPECT_EQ(view.get_entry_table().count_entries({}), 0U);
}

TEST_F(OpsAggregate, TheFirstResolutionIsFinal) {
  handle_inputs(make_parked_view(1), make_resolution(make_parked_view(1), Outcome::retried));
  EXPECT_EQ(handle_inputs(make_resolution(make_parked_view(1, 5), Outcome::resolved), make_parked_view(1, 9)), 0U);
  EXPECT_EQ(get_outcome(make_parked_view(1)), "RETRIED");
}

TEST_F(OpsAggregate, NotParkedClosesAnOpenEntry) {
  handle_inputs(make_parked_view(1), make_answer(make_action(make_parked_view(1), "a"), Result::not_parked, 4),
                make_parked_view(1, 2));
  EXPECT_EQ(get_outcome(make_parked_view(1)), "NOT_PARKED");
}

TEST_F(OpsAggregate, AnAuditResolvesOnlyOlderEntriesAndCanReopenThem) {
  handle_inputs(make_parked_view(1, 3), make_parked_view(2, 8));
  run_batch([](Aggregate& aggregate) {
    for (const std::uint64_t number : {1, 2})
      aggregate.entries().mark_absent(get_entry_id(make_parked_view(number)), make_stamp(5));
  });
  EXPECT_EQ(get_outcome(make_parked_view(1)), "UNKNOWN");
  EXPECT_EQ(get_outcome(make_parked_view(2)), "open");
  run_batch([](Aggregate& aggregate) { aggregate.entries().mark_present(make_parked_view(1, 3), make_stamp(5)); });
  EXPECT_EQ(get_outcome(make_parked_view(1)), "open");
}

TEST_F(OpsAggregate, AnExternalLedgerReusesAnIdEvenWithAnEarlierTimestamp) {
  const ParkedView first = make_external_entry(base_time);
  const ParkedView second = make_external_entry(base_time - 1h);
  handle_inputs(first, make_resolution(first, Outcome::skipped));
  handle_inputs(second);
  EXPECT_EQ(handle_inputs(make_resolution(first, Outcome::skipped)), 0U);
  EXPECT_EQ(EntryVersion::from(get_entry(second)).to_string(), get_entry_id(second) + ".1@0:3");

  EXPECT_TRUE(request_action(make_action(first, "stale"), {}, 0).commands.empty());
  EXPECT_EQ(request_action(make_action(second, "fresh"), {}, 1).commands.size(), 1U);
  Resolution undated = make_resolution(second, Outcome::retried);
  undated.failed_at.reset();
  handle_inputs(undated);
  EXPECT_EQ(get_outcome(second), "RETRIED");
}

TEST_F(OpsAggregate, AScanReopensAnUnstampedEntryThatALateResolutionClosed) {
  const ParkedView view = make_external_entry(base_time);
  handle_inputs(view, make_resolution(view, Outcome::not_parked));
  ASSERT_EQ(get_outcome(view), "NOT_PARKED");
  handle_inputs(view);
  EXPECT_EQ(get_outcome(view), "open");
  EXPECT_EQ(handle_inputs(view), 0U);
}

TEST_F(OpsAggregate, AnActionBecomesOneCommandHoweverOftenItIsSent) {
  handle_inputs(make_parked_view(1));
  const Action action = make_action(make_parked_view(1), "a");
  const WriteBatch first = run_batch([&](Aggregate& aggregate) {
    aggregate.handle(Request{action}, {});
    aggregate.handle(Request{action}, {});
  });
  EXPECT_EQ(first.commands, std::vector{action});
  EXPECT_TRUE(request_action(action).changes.empty());
  EXPECT_EQ(view.get_action_table().list_entry_actions(get_entry_id(make_parked_view(1)), 10).at(0).request, action);
}

TEST_F(OpsAggregate, AStaleActionIsRefusedWithItsReason) {
  ParkedView moved = make_parked_view(1, 2);
  moved.head = 1;
  handle_inputs(moved, make_resolution(make_parked_view(2), Outcome::skipped), make_parked_view(3));
  Action beyond_tail = make_action(make_parked_view(3), "far", Action::Kind::skip_all);
  beyond_tail.tail = 4;
  for (const Action& action :
       {make_action(make_parked_view(1), "moved"), make_action(make_parked_view(2), "closed"), beyond_tail}) {
    EXPECT_TRUE(request_action(action).commands.empty());
  }
  EXPECT_TRUE(
      request_action(make_action(make_parked_view(3), "cut-off"), {.rejection_reason = "no topic"}).commands.empty());
  EXPECT_THAT(get_rejection_reason("moved"), HasSubstr(get_entry_id(moved) + "@1"));
  EXPECT_THAT(get_rejection_reason("closed"), HasSubstr("SKIPPED"));
  EXPECT_THAT(get_rejection_reason("far"), HasSubstr("does not hold"));
  EXPECT_EQ(get_rejection_reason("cut-off"), "no topic");
}

TEST_F(OpsAggregate, AnAnswerThatOvertakesItsEffectIsNotSettled) {
  handle_inputs(make_parked_view(1));
  const Action action = make_action(make_parked_view(1), "a");
  request_action(action);
  handle_inputs(make_answer(action, Result::done, 2));
  EXPECT_FALSE(get_action_status(view, "a")->settled);
  handle_inputs(make_parked_view(1, 2));
  EXPECT_TRUE(get_action_status(view, "a")->settled);
}

TEST_F(OpsAggregate, APauseNeedsEveryShardAndShowsBeforeTheNextSummary) {
  handle_inputs(make_summary(1));
  const Action pause{
      .id = "p", .kind = Action::Kind::pause, .subscription = get_sample_subscription(), .by = "on-call"};
  request_action(pause, {.shard_count = 2});
  handle_inputs(make_answer(pause, Result::done, 3, 0), make_answer(pause, Result::done, 3, 0), make_summary(2));
  EXPECT_FALSE(get_action_status(view, "p")->settled);
  EXPECT_TRUE(view.get_shard_table().list_shards().at(0).summary.paused);
  handle_inputs(make_answer(pause, Result::refused, 3, 1));
  EXPECT_EQ(get_rejection_reason("p"), "as asked");
}

TEST_F(OpsAggregate, ADeposedOwnersSummaryLeavesTheShardUnresponsive) {
  ShardSummary current = make_summary(1);
  current.stamp = make_stamp(1, 9);
  handle_inputs(current);
  run_batch([&](Aggregate& aggregate) {
    aggregate.shards().mark_unresponsive(view.get_shard_table().list_shards().at(0).get_id(), base_time);
  });
  handle_inputs(make_summary(50));
  EXPECT_TRUE(view.get_shard_table().list_shards().at(0).is_unresponsive);
  handle_inputs(current);
  EXPECT_FALSE(view.get_shard_table().list_shards().at(0).is_unresponsive);
}

TEST(OpsShardMonitor, AShardIsUnresponsiveAfterTwoMissedSummariesAndIsThenAudited) {
  std::vector<Shard> shards{{make_summary(1)}};
  ShardMonitor monitor;
  monitor.record_heartbeat(shards[0].get_id(), true, base_time);
  EXPECT_TRUE(monitor.check_shards(shards, base_time + 60s).unresponsive.empty());
  EXPECT_EQ(monitor.check_shards(shards, base_time + 63s).unresponsive,
            (std::vector{std::pair{shards[0].get_id(), base_time}}));
  shards[0].is_unresponsive = true;
  EXPECT_EQ(monitor.check_shards(shards, base_time + 64s).audits.size(), 1U);
  EXPECT_TRUE(monitor.check_shards(shards, base_time + 124s).audits.empty());
}

TEST(OpsShardMonitor, AnExternalLedgerBecomesUnresponsiveButIsNeverAudited) {
  std::vector<Shard> shards{{{.subscription = get_sample_subscription(), .interval = 30s}}};
  ShardMonitor monitor;
  for (int i = 0; i < 2; ++i) monitor.record_heartbeat(shards[0].get_id(), false, base_time);
  const ShardMonitor::Findings findings = monitor.check_shards(shards, base_time + 63s);
  EXPECT_EQ(findings.unresponsive.size(), 1U);
  EXPECT_TRUE(findings.audits.empty());
  shards[0].is_unresponsive = true;
  EXPECT_TRUE(monitor.check_shards(shards, base_time + 1h).audits.empty());
}

TEST(OpsShardMonitor, OnlyARepeatedDigestMismatchIsAudited) {
  const std::vector<Shard> shards{{make_summary(1)}};
  ShardMonitor monitor;
  for (const bool digest_matches : {false, true, false}) {
    monitor.record_heartbeat(shards[0].get_id(), digest_matches, base_time);
    EXPECT_TRUE(monitor.check_shards(shards, base_time).audits.empty());
  }
  monitor.record_heartbeat(shards[0].get_id(), false, base_time);
  EXPECT_EQ(monitor.check_shards(shards, base_time).audits.size(), 1U);
}

}  // namespace
}  // namespace layby::ops
