#include <atomic>
#include <latch>

#include "subscription/node_fixture.hpp"

namespace layby::subscription {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;
using testing::UnorderedElementsAre;

class SingleNode : public NodeTest {
 protected:
  SingleNode() { topic = make_topic(2); }
};
LAYBY_ON_BOTH_BROKERS(SingleNode);

TEST_P(SingleNode, ParksAKeyAcrossARestartAndDrainsItOnARetry) {
  recorder.fail_on({"a2"});
  produce({"a1", "a2", "b1", "a3", "d1"});
  EXPECT_EQ(run_until_idle(make_default_subscription()), (Counts{.handled = 3, .parked = 1, .held = 2}));

  auto node = launch_node(make_default_subscription());
  produce({"a4"});
  ASSERT_TRUE(node.wait_for_held_count(3));
  EXPECT_EQ(node.act(Action::Kind::retry, node.list_parked().at(0)).result, Answer::Result::failed);
  recorder.fail_on({});
  EXPECT_EQ(node.act(Action::Kind::retry, node.list_parked().at(0)).result, Answer::Result::done);
  ASSERT_TRUE(node.wait_for_held_count(0));
  EXPECT_EQ(node.stop(), (Counts{.handled = 3}));
  const Values values = recorder.get_values();
  EXPECT_EQ(Values(values.begin() + 3, values.end()), (Values{"a2", "a3", "a4"}));
}

TEST_P(SingleNode, ARepeatedActionGetsItsFirstAnswer) {
  recorder.fail_on({"a1"});
  produce({"a1"});
  auto node = launch_node(make_default_subscription());
  ASSERT_TRUE(node.wait_for_held_count(1));
  const ParkedView entry = node.list_parked().at(0);
  const Answer first = node.act(Action::Kind::skip, entry, "twice");
  EXPECT_EQ(first.result, Answer::Result::done);
  EXPECT_EQ(node.act(Action::Kind::skip, entry, "twice"), first);
  EXPECT_THROW(node.act(Action::Kind::retry, entry, "twice"), ConfigError);
  EXPECT_EQ(read_all(get_topics().commands()).size(), 1U);
}

TEST_P(SingleNode, RetriesAutomaticallyAndTreatsAnExceptionAsRetry) {
  produce({"a1"});
  Subscription short_backoff = make_default_subscription();
  short_backoff.retries.backoff = 10ms;
  RunningNode node{broker(), service, short_backoff,
                   [&](const Delivery& delivery) {
                     if (delivery.attempt() <= 5) throw std::runtime_error("not yet");
                     return recorder.make_handler()(delivery);
                   },
                   options};
  ASSERT_TRUE(recorder.wait_for_record_count(1));
  EXPECT_EQ(node.stop(), (Counts{.handled = 1}));
}

TEST_P(SingleNode, CallsKeysInParallelUpToTheConcurrency) {
  produce({"a1", "b1", "c1", "d1", "e1", "f1", "g1", "h1", "i1", "j1", "k1", "l1"});
  Subscription eight_calls = make_default_subscription();
  eight_calls.concurrency = 8;
  std::atomic<int> open = 0;
  std::atomic<int> started = 0;
  Node node{broker(), service, options};
  node.subscribe(eight_calls, [&](const Delivery&) {
    EXPECT_LE(++open, 8);
    ++started;
    EXPECT_TRUE(test::wait_until([&] { return started >= 8; }));
    --open;
    return ok();
  });
  EXPECT_EQ(node.run_until_idle().handled, 12U);
}

TEST_P(SingleNode, AHandlerCanCompleteLaterOrNever) {
  produce({"a1", "b1", "c1"});
  std::promise<std::pair<Delivery, Completion>> deferred_call;
  RunningNode node{broker(), service, make_default_subscription(),
                   [&](const Delivery& delivery, const Completion& complete) {
                     if (delivery.value() == "a1") deferred_call.set_value({delivery, complete});
                     if (delivery.value() != "b1") return;
                     complete(ok());
                     complete(reject("too late"));
                   },
                   options};
  ASSERT_TRUE(node.wait_for_held_count(1));
  EXPECT_THAT(node.list_parked().at(0).reason, HasSubstr("dropped its completion"));
  const auto [delivery, complete] = deferred_call.get_future().get();
  EXPECT_EQ(delivery.value(), "a1");
  complete(ok());
  EXPECT_EQ(node.stop(), (Counts{.handled = 2, .parked = 1, .held = 1}));
}

TEST_P(SingleNode, AHungCallParksAndReleasesItsSlot) {
  produce({"a1", "a2", "b1", "c1", "d1"});
  Subscription single_call = make_default_subscription();
  single_call.concurrency = 1;
  single_call.timeout = 500ms;
  std::latch released{1};
  RunningNode node{broker(), service, single_call,
                   [&](const Delivery& delivery) {
                     if (delivery.value() == "a1") released.wait();
                     return recorder.make_handler()(delivery);
                   },
                   options};
  EXPECT_TRUE(recorder.wait_for_record_count(3));
  EXPECT_TRUE(node.wait_for_held_count(2));
  released.count_down();
  EXPECT_TRUE(recorder.wait_for_record_count(5));
  EXPECT_EQ(recorder.get_values().back(), "a2");
}

TEST_P(SingleNode, RunsSeveralSubscriptionsOverSeveralTopics) {
  const std::string other = make_topic(3);
  produce({"a1", "a2"});
  broker().produce(std::vector<Record>{{.topic = other, .key = "a", .value = "other"}});
  HandlerRecorder audit;
  recorder.fail_on({"a1"});
  Node node{broker(), service, options};
  node.subscribe({.name = "charge", .topics = {topic, other}, .start = earliest, .shards = 1}, recorder.make_handler());
  node.subscribe({.name = "audit", .topics = {topic}, .start = earliest}, audit.make_handler());
  EXPECT_EQ(node.run_until_idle(), (Counts{.handled = 3, .parked = 1, .held = 2}));
  EXPECT_EQ(recorder.get_values(), Values{"other"});
  EXPECT_EQ(audit.get_values(), (Values{"a1", "a2"}));
}

TEST_P(SingleNode, ANewSubscriptionRequiresAStartPosition) {
  broker().produce(
      std::vector<Record>{{.topic = topic, .key = "a", .value = "old", .timestamp = SystemClock{}.now() - 2h}});
  produce({"a1"});
  EXPECT_THAT([&] { run_until_idle({.topics = {topic}}); },
              ThrowsMessage<ConfigError>(HasSubstr("set the start option")));
  EXPECT_FALSE(backend().find_topic(get_topics().ledger()));

  EXPECT_EQ(run_until_idle({.name = "timed", .topics = {topic}, .start = SystemClock{}.now() - 1h}).handled, 1U);
  EXPECT_EQ(run_until_idle({.topics = {topic}, .start = latest}).handled, 0U);
  produce({"a2"});
  EXPECT_EQ(run_until_idle({.topics = {topic}, .start = earliest}).handled, 1U);
  produce({"a3"});
  EXPECT_EQ(
      run_until_idle({.name = "successor", .topics = {topic}, .group = get_topics().default_group(), .standby = 0s})
          .handled,
      1U);
  EXPECT_EQ(recorder.get_values(), (Values{"a1", "a2", "a3"}));
}

TEST_P(SingleNode, AnAddedTopicRequiresAStartPosition) {
  const std::string other = make_topic();
  run_until_idle({.topics = {other}});
  produce({"a1"});
  EXPECT_THROW(run_until_idle({.topics = {other, topic}}), ConfigError);
  EXPECT_EQ(run_until_idle({.topics = {other, topic}, .start = earliest}).handled, 1U);
}

TEST_P(SingleNode, AnAddedTopicIgnoresOtherShardsGroupOffsets) {
  const std::string other = make_topic(2);
  run_until_idle({.topics = {other}});
  broker().produce(std::vector<Record>{{.topic = topic, .value = "history", .partition = 1}});
  backend().commit_group_offsets(get_topics().default_group(), {{{topic, 0}, 0}}, "");
  EXPECT_EQ(run_until_idle({.topics = {other, topic}, .start = latest}).handled, 0U);
}

TEST_P(SingleNode, IgnoresInvalidRecordsInItsNodesAndCommandsTopics) {
  auto node = launch_node(make_default_subscription());
  ASSERT_TRUE(node.wait_for_shard_count(2));
  for (const std::string& name : {get_topics().nodes(), get_topics().commands()}) {
    broker().produce(std::vector<Record>{{.topic = name, .key = "stray", .value = "hello"}});
  }
  EXPECT_EQ(node.act(Action::Kind::resume, make_subscription_view()).result, Answer::Result::done);
  EXPECT_NO_THROW(node.stop());
}

TEST_P(SingleNode, RejectsInvalidOptions) {
  EXPECT_THROW((Node{broker(), "Not A Name"}), ConfigError);
  EXPECT_THROW(run_until_idle({}), ConfigError);
  EXPECT_THROW(run_until_idle({.topics = {topic}, .concurrency = 0}), ConfigError);
  EXPECT_THAT([&] { run_until_idle({.topics = {"no-such-topic"}}); },
              ThrowsMessage<RefusedError>(HasSubstr("'no-such-topic' does not exist")));
  run_until_idle(make_default_subscription());
  EXPECT_THAT([&] { run_until_idle({.topics = {topic}, .shards = 1}); },
              ThrowsMessage<ConfigError>(HasSubstr("2 shards")));
}

TEST_P(SingleNode, RefusesAHeldTopicThatIsSetToLoseData) {
  backend().create_topic({.name = get_topics().held(), .partition_count = 2, .compacted = true, .retention = 24h});
  EXPECT_THAT([&] { run_until_idle(make_default_subscription()); },
              ThrowsMessage<IntegrityError>(HasSubstr(get_topics().held())));
}

TEST_P(SingleNode, StopsWhenItsLedgerIsDeleted) {
  recorder.fail_on({"a1"});
  produce({"a1", "a2"});
  auto node = launch_node(make_default_subscription());
  ASSERT_TRUE(node.wait_for_held_count(2));
  backend().delete_topic(get_topics().ledger());
  EXPECT_THAT([&] { node.wait_for_result(); }, ThrowsMessage<IntegrityError>(HasSubstr(get_topics().ledger())));
  EXPECT_THAT([&] { run_until_idle(make_default_subscription()); },
              ThrowsMessage<IntegrityError>(HasSubstr("is gone")));
  backend().create_topic(get_topics().make_specs(2).front());
  EXPECT_THAT([&] { run_until_idle(make_default_subscription()); },
              ThrowsMessage<IntegrityError>(HasSubstr("is gone")));
  EXPECT_EQ(recorder.size(), 0U);
}

TEST_P(SingleNode, AnEmittedRecordThatCannotBeStoredFailsOnlyItsCall) {
  const std::string output_topic = make_topic();
  produce({"a1", "b1", "c1"});
  RunningNode node{broker(), service, make_default_subscription(),
                   [&](const Delivery& delivery) {
                     if (delivery.key() == "a") return ok({{.topic = "no-such-topic", .value = "x"}});
                     if (delivery.key() == "b") return ok({{.topic = output_topic, .value = "x", .partition = 1}});
                     return ok({{.topic = output_topic, .value = "stored"}});
                   },
                   options};
  ASSERT_TRUE(node.wait_for_held_count(2));
  Values reasons;
  for (const ParkedView& view : node.list_parked()) reasons.push_back(view.reason);
  EXPECT_THAT(reasons, UnorderedElementsAre(HasSubstr("does not exist"), HasSubstr("partition 1")));
  EXPECT_TRUE(test::wait_until([&] { return read_all(output_topic).size() == 1; }));
}

}  // namespace
}  // namespace layby::subscription
