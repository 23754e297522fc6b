#include <atomic>
#include <latch>
#include <list>

#include "ledger/state.hpp"
#include "subscription/faulty_backend.hpp"
#include "subscription/node_fixture.hpp"

namespace layby::subscription {
namespace {

using namespace std::chrono_literals;

class Cluster : public NodeTest {
 protected:
  /// Appends numbered records over 50 keys.
  void produce_numbered_records(int count) {
    std::vector<Record> records;
    for (; count > 0; --count, ++produced_count) {
      records.push_back(
          {.topic = topic, .key = std::to_string(produced_count % 50), .value = std::to_string(produced_count)});
    }
    broker().produce(records);
  }

  void expect_each_once_in_key_order(const std::vector<Record>& records) const {
    EXPECT_EQ(std::ssize(records), produced_count);
    std::map<std::string, int> last;
    for (const Record& record : records) {
      const int number = std::stoi(*record.value);
      const auto previous = last.try_emplace(*record.key, number % 50 - 50).first;
      ASSERT_EQ(number, previous->second + 50);
      previous->second = number;
    }
  }

  int produced_count = 0;
};
LAYBY_ON_BOTH_BROKERS(Cluster);

TEST_P(Cluster, NodesShareShardsAndHandThemOverWithNoRecordTwice) {
  topic = make_topic(6);
  const Handler slow_handler = [&](const Delivery& delivery) {
    std::this_thread::sleep_for(1ms);
    return recorder.make_handler()(delivery);
  };
  std::list<RunningNode> nodes;
  const auto wait_for_even_assignment = [&] {
    const auto has_even_share = [&](RunningNode& node) { return node.get_summaries().size() == 6 / nodes.size(); };
    return test::wait_until([&] {
      produce_numbered_records(50);
      return std::ranges::all_of(nodes, has_even_share);
    });
  };
  while (nodes.size() < 3) {
    nodes.emplace_back(connect(), service, make_default_subscription(), slow_handler, options);
    ASSERT_TRUE(wait_for_even_assignment());
  }
  while (nodes.size() > 1) {
    produce_numbered_records(1000);
    nodes.pop_front();
    ASSERT_TRUE(wait_for_even_assignment());
  }
  ASSERT_TRUE(recorder.wait_for_record_count(produced_count));
  nodes.clear();
  expect_each_once_in_key_order(recorder.get_records());
}

TEST_P(Cluster, NodesThatStartTogetherAgreeOnOneLedger) {
  topic = make_topic(4);
  produce_numbered_records(200);
  std::vector<std::future<Counts>> runs(4);
  for (auto& run : runs) {
    run = std::async(std::launch::async, [&] {
      Node node{connect(), service, options};
      node.subscribe(make_default_subscription(), recorder.make_handler());
      return node.run_until_idle();
    });
  }
  for (auto& run : runs) run.get();
  expect_each_once_in_key_order(recorder.get_records());
  EXPECT_EQ(std::ranges::count(read_all(get_topics().ledger()), "manifest", &Record::key), 4);
}

TEST_P(Cluster, ANodeThatIsNotReadyTakesNoShardsAndGivesUpItsOwn) {
  topic = make_topic(2);
  std::atomic<bool> ready = false;
  std::atomic<int> probe_count = 0;
  Subscription with_readiness_check = make_default_subscription();
  with_readiness_check.ready = [&] {
    ++probe_count;
    return ready.load();
  };
  auto first = launch_node(with_readiness_check);
  ASSERT_TRUE(test::wait_until([&] { return probe_count >= 4; }));
  EXPECT_TRUE(first.get_summaries().empty());
  ready = true;
  ASSERT_TRUE(first.wait_for_shard_count(2));

  ready = false;
  RunningNode second{connect(), service, make_default_subscription(), recorder.make_handler(), options};
  EXPECT_TRUE(second.wait_for_shard_count(2));
  EXPECT_TRUE(first.wait_for_shard_count(0));
}

TEST_P(Cluster, AnActionReachesWhicheverNodeOwnsTheShard) {
  topic = make_topic(2);
  recorder.fail_on({"a1"});
  produce({"a1", "a2"});
  auto owner = launch_node(make_default_subscription());
  ASSERT_TRUE(owner.wait_for_held_count(2));
  Subscription never_ready = make_default_subscription();
  never_ready.ready = [] { return false; };
  RunningNode other{connect(), service, never_ready, recorder.make_handler(), options};

  EXPECT_EQ(other.act(Action::Kind::pause, make_subscription_view()).detail, "paused");
  EXPECT_TRUE(test::wait_until([&] { return std::ranges::all_of(owner.get_summaries(), &ShardSummary::paused); }));
  EXPECT_EQ(other.act(Action::Kind::skip, owner.list_parked().at(0)).result, Answer::Result::done);
  EXPECT_EQ(recorder.size(), 0U);
  EXPECT_EQ(other.act(Action::Kind::resume, make_subscription_view()).detail, "resumed");
  EXPECT_TRUE(recorder.wait_for_record_count(1));
}

TEST_P(Cluster, DeliveryResumesAfterAnOutageAndNothingParks) {
  topic = make_topic(2);
  produce_numbered_records(500);
  std::atomic<bool> down = true;
  RunningNode node{
      broker(), service, make_default_subscription(),
      [&](const Delivery& delivery) { return down ? unreachable("refused") : recorder.make_handler()(delivery); },
      options};
  ASSERT_TRUE(test::wait_until(
      [&] { return std::ranges::count(node.get_summaries(), "refused", &ShardSummary::outage) == 2; }));
  down = false;
  ASSERT_TRUE(recorder.wait_for_record_count(500));
  expect_each_once_in_key_order(recorder.get_records());
  EXPECT_TRUE(read_all(get_topics().held()).empty());
}

TEST_P(Cluster, AReacquiredShardWaitsForItsOpenCall) {
  topic = make_topic();
  options.drain_timeout = 0s;
  std::atomic<bool> ready = true;
  std::atomic<int> call_count = 0;
  std::latch released{1};
  Subscription with_readiness_check = make_default_subscription();
  with_readiness_check.ready = [&] { return ready.load(); };
  produce({"a1", "a2"});
  RunningNode first{broker(), service, with_readiness_check,
                    [&](const Delivery& delivery) {
                      if (delivery.value() != "a1") return recorder.make_handler()(delivery);
                      EXPECT_EQ(delivery.attempt(), 1);
                      if (++call_count > 1) return recorder.make_handler()(delivery);
                      released.wait();
                      return retry("cancelled");
                    },
                    options};
  EXPECT_TRUE(test::wait_until([&] { return call_count == 1; }));
  ready = false;
  {
    RunningNode second{connect(), service, make_default_subscription(),
                       [](const Delivery&) { return unreachable("down"); }, options};
    EXPECT_TRUE(second.wait_for_shard_count(1));
    ready = true;
  }
  produce({"b1"});
  EXPECT_TRUE(recorder.wait_for_record_count(1));
  EXPECT_EQ(call_count, 1);
  released.count_down();
  EXPECT_TRUE(recorder.wait_for_record_count(3));
  EXPECT_EQ(recorder.get_values(), (Values{"b1", "a1", "a2"}));
}

TEST_P(Cluster, RefusedLedgerWritesStopTheShardAtItsCheckpoint) {
  topic = make_topic();
  const auto faulty = std::make_shared<FaultyBackend>(connect());
  std::atomic<bool> full = true;
  faulty->before_commit = [&](std::span<const Record> records) {
    if (full && std::ranges::count(records, get_topics().held(), &Record::topic) > 0)
      throw RefusedError("the disk is full");
  };
  recorder.fail_on({"a1"});
  produce({"a1", "a2"});
  RunningNode node{Broker{faulty}, service, make_default_subscription(), recorder.make_handler(), options};
  ASSERT_TRUE(node.wait_for_problem("the disk is full"));
  EXPECT_EQ(
      ledger::read_state(backend(), {get_topics().ledger(), 0})->checkpoint()->positions.at(0).get_resume_offset(), 0);

  full = false;
  EXPECT_TRUE(node.wait_for_held_count(2));
  EXPECT_EQ(node.list_parked().at(0).reason, "bad record");
}

TEST_P(Cluster, EmittedRecordsAreStoredOnceDespiteFailedCommits) {
  topic = make_topic(2);
  const std::string output_topic = make_topic(3);
  const auto faulty = std::make_shared<FaultyBackend>(connect());
  std::atomic<int> commit_count = 0;
  const auto has_outputs = [&](std::span<const Record> records) { return records.front().topic == output_topic; };
  faulty->before_commit = [&](std::span<const Record> records) {
    if (has_outputs(records) && ++commit_count == 2) throw UnknownOutcomeError("request lost");
    // Another node takes the role while this one is frozen.
    if (has_outputs(records) && commit_count == 6)
      backend().acquire_epoch(get_topics().shard_role(*records.back().partition), {});
  };
  faulty->after_commit = [&](std::span<const Record> records) {
    if (has_outputs(records) && commit_count == 4) throw UnknownOutcomeError("response lost");
  };
  options.lease = 3s;
  RunningNode node{
      Broker{faulty}, service, make_default_subscription(),
      [&](const Delivery& delivery) {
        return ok(
            {{.topic = output_topic, .key = std::string{*delivery.key()}, .value = std::string{delivery.value()}}});
      },
      options};
  ASSERT_TRUE(test::wait_until([&] {
    produce_numbered_records(50);
    return commit_count >= 10;
  }));
  ASSERT_TRUE(test::wait_until([&] { return std::ssize(read_all(output_topic)) >= produced_count; }));
  EXPECT_GT(node.stop().handled, static_cast<std::uint64_t>(produced_count));
  expect_each_once_in_key_order(read_all(output_topic));
}

}  // namespace
}  // namespace layby::subscription
