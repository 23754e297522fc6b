#include "layby/lifecycle.hpp"

#include <csignal>
#include <thread>

#include "ledger/messages.hpp"
#include "subscription/faulty_backend.hpp"
#include "subscription/node_fixture.hpp"
#include "support/process.hpp"

namespace layby::subscription {
namespace {

using namespace std::chrono_literals;
using Kind = Action::Kind;
using Result = Answer::Result;
using test::wait_until;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Optional;
using testing::UnorderedElementsAre;

class SubscriptionLifecycle : public NodeTest {
 protected:
  SubscriptionLifecycle() { topic = make_topic(); }

  [[nodiscard]] Subscription make_group_subscription() const {
    return {.topics = {topic}, .start = earliest, .group = group, .standby = 1s};
  }
  [[nodiscard]] broker::GroupOffset read_group_offset() const {
    const broker::TopicPartition partition{topic, 0};
    return backend().get_group_offsets(group, {&partition, 1})[partition];
  }
  [[nodiscard]] bool wait_for_mirrored_offset(Offset offset) const {
    return wait_until([&] { return read_group_offset().offset == offset && !read_group_offset().writer.empty(); });
  }
  Result send_action(auto& node, Kind kind, const std::optional<Previewed>& previewed = {}) const {
    const Answer answer = node.act({.id = test::make_unique_name("action"),
                                    .kind = kind,
                                    .subscription = {service},
                                    .by = "on-call",
                                    .previewed = previewed});
    return answer.result;
  }
  [[nodiscard]] Preview make_seek_preview(const SeekOptions& seek_options) const {
    return preview_seek(broker(), {service}, seek_options);
  }
  /// Waits until nothing blocks a retirement.
  [[nodiscard]] std::optional<Previewed> wait_for_retire_preview() const {
    std::optional<Previewed> previewed;
    EXPECT_TRUE(wait_until([&] { return (previewed = preview_retire(broker(), {service}).previewed).has_value(); }));
    return previewed;
  }
  void seek_and_resume(RunningNode& node, const SeekOptions& seek_options) const {
    const Preview preview = make_seek_preview(seek_options);
    ASSERT_EQ(preview.obstacle, std::nullopt);
    EXPECT_EQ(send_action(node, Kind::seek, preview.previewed), Result::done);
    EXPECT_EQ(send_action(node, Kind::resume), Result::done);
  }
  /// A real member of the group, which commits when it is interrupted.
  [[nodiscard]] test::Process start_consumer() const {
    return test::Process{
        {"kcat", "-b", test::get_kafka_address(), "-u", "-q", "-X", "auto.offset.reset=earliest", "-G", group, topic}};
  }
  static void stop_consumer_after(const test::Process& consumer, const std::string& output) {
    EXPECT_TRUE(wait_until([&] { return consumer.read_stdout() == output; }))
        << consumer.read_stdout() << consumer.read_stderr();
    consumer.send_signal(SIGINT);
    EXPECT_EQ(consumer.wait().status, 0);
  }

  std::string group = test::make_unique_name("group");
};
LAYBY_ON_BOTH_BROKERS(SubscriptionLifecycle);

class LifecycleWithConsumers : public SubscriptionLifecycle {};
LAYBY_ON_KAFKA(LifecycleWithConsumers);

TEST_P(LifecycleWithConsumers, TakesOverInARollingDeployAndStopsWhenTheOldConsumerReturns) {
  produce({"a0", "b1"});
  const test::Process old_consumer = start_consumer();
  ASSERT_TRUE(wait_until([&] { return old_consumer.read_stdout() == "a0\nb1\n"; })) << old_consumer.read_stderr();
  auto node = launch_node(make_group_subscription());
  ASSERT_TRUE(node.wait_for_shard_count(1));
  EXPECT_EQ(node.get_summaries().at(0).stage, Stage::standby);
  EXPECT_TRUE(wait_until([&] { return !node.get_metrics().at(0).unready; }));

  produce({"a2"});
  stop_consumer_after(old_consumer, "a0\nb1\na2\n");
  produce({"a3"});
  ASSERT_TRUE(wait_for_mirrored_offset(4));
  EXPECT_THAT(recorder.get_values(), ElementsAre("a3"));

  const test::Process restarted_consumer = start_consumer();
  ASSERT_TRUE(node.wait_for_problem("[0] is at 4 in the group and at 4 in the ledger"));
  ASSERT_TRUE(wait_until([&] { return node.get_summaries().at(0).paused; }));
  EXPECT_THAT(make_seek_preview({.to = furthest}).obstacle, Optional(HasSubstr("has members")));
  produce({"a4"});
  stop_consumer_after(restarted_consumer, "a4\n");
  produce({"a5"});
  seek_and_resume(node, {.to = furthest});
  ASSERT_TRUE(wait_for_mirrored_offset(6));
  EXPECT_THAT(recorder.get_values(), ElementsAre("a3", "a5"));
}

TEST_P(LifecycleWithConsumers, RestoresDeletedGroupOffsets) {
  produce({"a0"});
  auto node = launch_node(make_group_subscription());
  ASSERT_TRUE(wait_for_mirrored_offset(1));
  const auto deleted =
      test::run_process({std::string{LAYBY_SOURCE_DIR} + "/scripts/kafka", "java",
                         "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand", "--bootstrap-server",
                         test::get_kafka_address(), "--delete", "--group", group});
  ASSERT_THAT(deleted.out, HasSubstr("successful")) << deleted.err;
  ASSERT_TRUE(wait_for_mirrored_offset(1));
  produce({"a1"});
  EXPECT_TRUE(recorder.wait_for_record_count(2));
}

TEST_P(SubscriptionLifecycle, ContinuesAfterALaggingOrRewoundMirror) {
  produce({"a0", "a1", "a2"});
  backend().commit_group_offsets(group, {{{topic, 0}, 1}}, "");
  {
    const auto faulty = std::make_shared<FaultyBackend>(broker());
    faulty->before_mirror = [] { throw BrokerError("the coordinator is unavailable"); };
    RunningNode node{Broker{faulty}, service, make_group_subscription(), recorder.make_handler(), options};
    ASSERT_TRUE(recorder.wait_for_record_count(2));
    node.stop();
  }
  ASSERT_EQ(read_group_offset(), broker::GroupOffset{1});

  auto node = launch_node(make_group_subscription());
  ASSERT_TRUE(wait_for_mirrored_offset(3));
  backend().commit_group_offsets(group, {{{topic, 0}, 2}}, read_group_offset().writer);
  ASSERT_TRUE(wait_for_mirrored_offset(3));
  produce({"a3"});
  ASSERT_TRUE(recorder.wait_for_record_count(3));
  EXPECT_THAT(recorder.get_values(), ElementsAre("a1", "a2", "a3"));
}

TEST_P(SubscriptionLifecycle, KeepsTheGroupThatItWasCreatedWith) {
  produce({"a0", "a1", "a2"});
  backend().commit_group_offsets(group, {{{topic, 0}, 1}}, "");
  ASSERT_TRUE(launch_node({.topics = {topic}, .group = group, .standby = 1h}).wait_for_shard_count(1));
  backend().commit_group_offsets(group, {{{topic, 0}, 2}}, "");

  EXPECT_THAT([&] { run_until_idle({.topics = {topic}, .group = "mistyped"}); },
              testing::ThrowsMessage<ConfigError>(HasSubstr("set the group to " + group)));
  run_until_idle({.topics = {topic}, .standby = 0s});
  EXPECT_THAT(recorder.get_values(), ElementsAre("a2"));
  EXPECT_EQ(read_group_offset().offset, 3);
}

TEST_P(SubscriptionLifecycle, DeliversNothingIfTheGroupMovedWhileNoNodeRan) {
  produce({"a0"});
  run_until_idle(make_group_subscription());
  produce({"a1", "a2"});
  backend().commit_group_offsets(group, {{{topic, 0}, 2}}, "");

  auto node = launch_node(make_group_subscription());
  ASSERT_TRUE(node.wait_for_problem("[0] is at 2 in the group and at 1 in the ledger"));
  EXPECT_EQ(send_action(node, Kind::resume), Result::refused);
  EXPECT_EQ(read_group_offset(), broker::GroupOffset{2});
  EXPECT_EQ(recorder.size(), 1U);

  seek_and_resume(node, {.to = current});
  ASSERT_TRUE(wait_for_mirrored_offset(3));
  EXPECT_THAT(recorder.get_values(), ElementsAre("a0", "a1", "a2"));
}

TEST_P(SubscriptionLifecycle, ARewindOverFailedRecordsIsPreviewedAndNeedsConfirmation) {
  const Time start_time = SystemClock{}.now() - 1h;
  const Values values{"a0", "b1", "c2", "d3"};
  for (std::size_t i = 0; i < values.size(); ++i) {
    broker().produce(std::vector<Record>{
        {.topic = topic, .key = values[i].substr(0, 1), .value = values[i], .timestamp = start_time + 1min * i}});
  }
  recorder.fail_on({"b1"});
  auto node = launch_node(make_group_subscription());
  ASSERT_TRUE(recorder.wait_for_record_count(3) && node.wait_for_held_count(1));
  EXPECT_THAT(make_seek_preview({.to = latest}).obstacle, Optional(HasSubstr("not paused")));
  send_action(node, Kind::pause);

  const Preview over_parked = make_seek_preview({.to = earliest});
  EXPECT_EQ(over_parked.partitions.at(0).repeated, 4);
  EXPECT_EQ(over_parked.partitions.at(0).parked, 1U);
  EXPECT_THAT(over_parked.obstacle, Optional(HasSubstr("repeat-failed")));
  node.act(Kind::skip, node.list_parked().at(0));
  broker().produce(std::vector<Record>{{.topic = get_topics().archive(), .key = "stray", .value = "hello"}});
  const Preview over_skipped = make_seek_preview({.to = start_time + 1min});
  EXPECT_EQ(over_skipped.partitions.at(0).archived, 1U);
  EXPECT_THAT(over_skipped.cautions, ElementsAre(HasSubstr("skipped")));
  EXPECT_EQ(over_skipped.previewed, std::nullopt);

  seek_and_resume(node, {.to = start_time + 90s});
  ASSERT_TRUE(recorder.wait_for_record_count(5));
  send_action(node, Kind::pause);
  produce({"e4"});
  EXPECT_EQ(make_seek_preview({.to = latest}).partitions.at(0).passed_over, 1);
  seek_and_resume(node, {.to = latest});
  produce({"f5"});
  ASSERT_TRUE(recorder.wait_for_record_count(6));
  EXPECT_THAT(recorder.get_values(), UnorderedElementsAre("a0", "c2", "d3", "c2", "d3", "f5"));
}

TEST_P(SubscriptionLifecycle, ARewindOverAnErasureIsPreviewed) {
  produce({"a0"});
  recorder.fail_on({"a0"});
  auto node = launch_node(make_group_subscription());
  ASSERT_TRUE(node.wait_for_held_count(1));
  EXPECT_EQ(node.act(Kind::erase_held, node.list_parked().at(0)).result, Result::done);
  send_action(node, Kind::pause);
  const Preview preview = make_seek_preview({.to = earliest});
  EXPECT_THAT(preview.cautions, ElementsAre(HasSubstr("erased")));
  EXPECT_THAT(preview.obstacle, Optional(HasSubstr("repeat-failed")));
}

TEST_P(SubscriptionLifecycle, APendingPauseAppliesBeforeTheFirstDelivery) {
  run_until_idle(make_group_subscription());
  produce({"a0"});
  const Action pause{.id = "waited", .kind = Kind::pause, .subscription = {service}, .by = "on-call"};
  broker().produce(std::vector{ledger::to_record({pause.id, pause.by, pause}, get_topics().commands())});
  auto node = launch_node(make_group_subscription());
  ASSERT_TRUE(wait_until([&] { return !node.get_summaries().empty() && node.get_summaries().at(0).paused; }));
  EXPECT_THAT(recorder.get_values(), IsEmpty());
}

TEST_P(SubscriptionLifecycle, NodesStayUntilEveryShardIsRetiredAndThenAllStop) {
  topic = make_topic(2);
  auto first = launch_node(make_group_subscription());
  auto second = launch_node(make_group_subscription());
  ASSERT_TRUE(wait_until([&] { return first.get_summaries().size() == 1 && second.get_summaries().size() == 1; }));
  EXPECT_THAT(preview_retire(broker(), {service}).obstacle, Optional(HasSubstr("intake")));
  send_action(first, Kind::stop_intake);
  const auto previewed = wait_for_retire_preview();
  ASSERT_TRUE(previewed);

  Previewed stale_preview = *previewed;
  stale_preview.shards.at(1) = "another state";
  EXPECT_EQ(send_action(first, Kind::retire, stale_preview), Result::refused);
  EXPECT_EQ(preview_retire(broker(), {service}).stage, Stage::retiring);
  first.stop();
  EXPECT_EQ(send_action(second, Kind::retire, previewed), Result::done);
  second.wait_for_result();

  produce({"a0"});
  EXPECT_EQ(launch_node(make_group_subscription()).wait_for_result().handled, 0U);
  EXPECT_THAT([&] { run_until_idle(make_group_subscription()); },
              testing::ThrowsMessage<Error>(HasSubstr("is retired")));
}

TEST_P(SubscriptionLifecycle, RetiringOneSubscriptionOfANodeLeavesTheOtherRunningAndReady) {
  HandlerRecorder other;
  Node node{broker(), service, options};
  node.subscribe(make_group_subscription(), recorder.make_handler());
  node.subscribe({.name = "other", .topics = {topic}, .start = earliest}, other.make_handler());
  const std::jthread running{[&](const std::stop_token& stop) { node.run(stop); }};
  ASSERT_TRUE(wait_until([&] { return node.parked().summaries().size() == 2; }));
  send_action(node.parked(), Kind::stop_intake);
  EXPECT_EQ(send_action(node.parked(), Kind::retire, wait_for_retire_preview()), Result::done);
  ASSERT_TRUE(wait_until([&] { return node.metrics().at(0).shards == 0; }));

  produce({"a0"});
  EXPECT_TRUE(other.wait_for_record_count(1));
  EXPECT_THAT(recorder.get_values(), IsEmpty());
  for (const SubscriptionMetrics& metrics_entry : node.metrics()) EXPECT_EQ(metrics_entry.unready, std::nullopt);
}

TEST_P(SubscriptionLifecycle, AResumeDeliversWhatWasFetchedBeforeTheIntakeStopped) {
  auto node = launch_node(make_group_subscription());
  ASSERT_TRUE(node.wait_for_shard_count(1));
  send_action(node, Kind::pause);
  produce({"a0", "a1"});
  ASSERT_TRUE(wait_until([&] { return node.get_summaries().at(0).lag == 2; }));
  send_action(node, Kind::stop_intake);
  ASSERT_TRUE(wait_for_retire_preview());
  EXPECT_EQ(read_group_offset().offset, 0);
  send_action(node, Kind::resume);
  produce({"a2"});
  ASSERT_TRUE(recorder.wait_for_record_count(3));
  EXPECT_THAT(recorder.get_values(), ElementsAre("a0", "a1", "a2"));
}

}  // namespace
}  // namespace layby::subscription
