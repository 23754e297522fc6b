#include <functional>

#include <gmock/gmock.h>

#include "fake_service_fixture.hpp"
#include "ledger/lifecycle_state.hpp"
#include "ops/leader/shard_monitor.hpp"

namespace layby::ops {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class OpsRetirement : public testing::Test, public AggregateHarness {
 protected:
  static ShardSummary at_stage(Stage stage, std::int64_t sequence) {
    ShardSummary last = make_summary(sequence);
    last.stage = stage;
    return last;
  }

  ShardId shard{get_sample_subscription(), "first-ledger", 0};
};

TEST_F(OpsRetirement, ARetiredShardIsReadAtOnceAndIsNeverSilent) {
  ShardMonitor monitor;
  handle_inputs(at_stage(Stage::retiring, 1));
  monitor.check_shards(view.get_shard_table().list_shards(), now);
  handle_inputs(at_stage(Stage::retired, 2));
  EXPECT_THAT(monitor.check_shards(view.get_shard_table().list_shards(), now + 1s).audits, ElementsAre(shard));
  const ShardMonitor::Findings later = monitor.check_shards(view.get_shard_table().list_shards(), now + 1h);
  EXPECT_THAT(later.unresponsive, IsEmpty());
  EXPECT_THAT(later.audits, ElementsAre(shard));
}

TEST_F(OpsRetirement, ARetiringShardIsReadBeforeItCountsAsSilent) {
  ShardMonitor monitor;
  handle_inputs(at_stage(Stage::retiring, 1));
  monitor.check_shards(view.get_shard_table().list_shards(), now);
  const ShardMonitor::Findings due = monitor.check_shards(view.get_shard_table().list_shards(), now + 45s);
  EXPECT_THAT(due.audits, ElementsAre(shard));
  EXPECT_THAT(due.unresponsive, IsEmpty());
}

TEST_F(OpsRetirement, NothingThatComesLateBringsItBack) {
  handle_inputs(make_parked_view(1), make_summary(1));
  run_batch([&](Aggregate& aggregate) {
    aggregate.entries().mark_exported(make_parked_view(1), make_stamp(5));
    aggregate.entries().mark_exported(make_parked_view(2), make_stamp(5));
    aggregate.shards().mark_retired(shard);
  });
  EXPECT_EQ(handle_inputs(make_parked_view(1, 4), make_parked_view(3), make_summary(4), at_stage(Stage::retired, 6)),
            0U);
  EXPECT_EQ(get_outcome(make_parked_view(1)), "EXPORTED");
  EXPECT_EQ(get_outcome(make_parked_view(2)), "EXPORTED");
  EXPECT_THAT(view.get_shard_table().list_shards(), IsEmpty());
  EXPECT_THAT(view.get_entry_table().count_by_subscription(), IsEmpty());
  EXPECT_THAT(
      request_action({.id = "late", .kind = Action::Kind::resume, .subscription = get_sample_subscription()}).commands,
      IsEmpty());
  EXPECT_EQ(view.find_action("late")->get_verdict()->detail, "the subscription is retired");
}

TEST_F(OpsRetirement, OnceOneShardIsRetiredOnlyANewSubscriptionCanBeResumed) {
  ShardSummary other = at_stage(Stage::retiring, 1);
  other.shard = 1;
  handle_inputs(at_stage(Stage::retired, 1), other);
  const auto is_resumed = [&](const std::string& id) {
    return !request_action({.id = id, .kind = Action::Kind::resume, .subscription = get_sample_subscription()})
                .commands.empty();
  };
  EXPECT_FALSE(is_resumed("when-told"));
  run_batch([&](Aggregate& aggregate) { aggregate.shards().mark_retired(shard); });
  EXPECT_FALSE(is_resumed("when-read"));

  run_batch(
      [&](Aggregate& aggregate) { aggregate.shards().mark_retired({get_sample_subscription(), "first-ledger", 1}); });
  ShardSummary anew = make_summary(1);
  anew.ledger = "second-ledger";
  handle_inputs(anew);
  EXPECT_TRUE(is_resumed("made-anew"));
}

TEST_F(OpsRetirement, ASeekLeavesItShownAsPaused) {
  ShardSummary stopped = make_summary(1);
  stopped.paused = true;
  stopped.problem = "someone else has used its group";
  handle_inputs(stopped);
  const Action seek{
      .id = "seek", .kind = Action::Kind::seek, .subscription = get_sample_subscription(), .previewed = Previewed{}};
  request_action(seek);
  handle_inputs(make_answer(seek, Answer::Result::done, 2));
  EXPECT_TRUE(view.get_shard_table().list_shards().at(0).summary.paused);
  EXPECT_EQ(view.get_shard_table().list_shards().at(0).summary.problem, std::nullopt);
}

class OpsLifecycle : public FakeServiceFixture {
 protected:
  void write(std::string_view key, std::string value) const {
    broker().produce(
        std::vector<Record>{{.topic = topics.ledger(), .key = std::string{key}, .value = std::move(value)}});
  }
};
LAYBY_ON_EMBEDDED(OpsLifecycle);

TEST_P(OpsLifecycle, ARetirementThatItsNodeNeverPublishedIsFoundWithoutSilence) {
  write_ledger("first-ledger", {make_entry(2)}, make_resolution(make_entry(1), Outcome::retried));
  write(ledger::lifecycle_key,
        ledger::encode(ledger::LifecycleState{.retirement = ledger::Retirement{ledger::Retirement::Step::retired}}));
  ShardSummary last = make_summary(1, subscription);
  last.stage = Stage::retiring;
  publish_message(make_entry(1));
  publish_message(last);
  ReplicaClient ops{connect(), context};
  ASSERT_TRUE(ops.wait_for_entry_state(make_entry(2), "EXPORTED"));
  EXPECT_EQ(ops.get_entry_state(make_entry(1)), "RETRIED");
  EXPECT_TRUE(ops.get_json("/v1/status").at("subscriptions").as_array().empty());
}

TEST_P(OpsLifecycle, ARetiredSubscriptionIsKnownUntilItsTopicsAreDeleted) {
  write_ledger("first-ledger", {make_entry(1)});
  write(ledger::lifecycle_key,
        ledger::encode(ledger::LifecycleState{.retirement = ledger::Retirement{ledger::Retirement::Step::retired}}));
  backend().create_topic({.name = topics.archive(), .compacted = true});
  ShardSummary last = make_summary(1, subscription);
  last.stage = Stage::retired;
  publish_message(make_entry(1));
  publish_message(last);
  ReplicaClient ops{connect(), context, 1s};
  // An archive's end is given only for a listing of one subscription.
  const auto is_known = [&] { return ops.get_json("/v1/archive").as_object().contains("end"); };
  ASSERT_TRUE(ops.wait_for_entry_state(make_entry(1), "absent"));

  backend().delete_topic(topics.ledger());
  publish_message(make_resolution(make_parked_view(2, 1, {"another"}), Outcome::retried));
  const auto expiring = [&] { return ops.get_json("/v1/queues?service=another").at("resolved") == 1; };
  ASSERT_TRUE(test::wait_until(expiring) && test::wait_until(std::not_fn(expiring)));
  EXPECT_TRUE(is_known());

  backend().delete_topic(topics.archive());
  EXPECT_TRUE(test::wait_until(std::not_fn(is_known)));
}

TEST_P(OpsLifecycle, ASeekCarriesItsPreviewToTheLedger) {
  const std::string source = make_topic();
  create_commands_topic();
  write_ledger("first-ledger", {});
  write(ledger::lifecycle_key, ledger::encode(ledger::LifecycleState{.group = "billing", .topics = {source}}));
  write(ledger::checkpoint_key, ledger::encode(ledger::Checkpoint{.positions = {{source}}, .paused = true}));
  backend().commit_group_offsets("billing", {{{source, 0}, 7}}, "");
  ReplicaClient ops{connect(), context};
  const std::string path = "/v1/subscriptions/" + subscription.text();
  EXPECT_EQ(ops.get_json(path + "/retirement").at("obstacle"), "its intake has not been stopped");
  EXPECT_EQ(ops.send_request({.target = path + "/seek?to=group"}, "viewer-token").status, 403);
  EXPECT_EQ(ops.send_request({.target = "/v1/subscriptions/no/such/seek?to=group"}).status, 400);

  json::object seek{{"action", "s-1"}, {"kind", "seek"}, {"service", subscription.service}};
  const auto status = [&] {
    return ops
        .send_request(
            {"POST", "/v1/actions", {}, json::serialize(json::object{{"actions", json::array{json::value(seek)}}})})
        .status;
  };
  EXPECT_EQ(status(), 400);
  seek["previewed"] = "as I saw it";
  EXPECT_EQ(status(), 400);
  seek["previewed"] = ops.get_json(path + "/seek?to=group").at("previewed");
  ASSERT_TRUE(test::wait_until([&] { return ops.submit_action(seek).at("decided").as_bool(); }));
  EXPECT_THAT(read_commands().at(0).previewed->moves, ElementsAre(Move{source, 0, 7, 7}));
}

}  // namespace
}  // namespace layby::ops
