#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "broker/partitioner.hpp"
#include "ledger/state.hpp"
#include "subscription/faulty_backend.hpp"
#include "subscription/node_fixture.hpp"
#include "subscription/raw_kafka.hpp"

namespace layby::subscription {
namespace {

using namespace std::chrono_literals;
using testing::Each;
using testing::HasSubstr;
using testing::Pair;

constexpr int key_count = 60;

class AdvancedClock final : public Clock {
 public:
  [[nodiscard]] Time now() const override { return SystemClock{}.now() + 12min; }
};

class Repartitioning : public NodeTest {
 protected:
  Repartitioning() { topic = make_topic(4); }

  /// Writes `value` for each of `count` keys, with the partitioner `index % partitions`, which layby does not know.
  void produce_round(const std::string& value, int partitions, std::optional<Time> timestamp = {},
                     int count = key_count, const std::string& key_prefix = "key") const {
    std::vector<Record> records;
    records.reserve(count);
    for (int index = 0; index < count; ++index) {
      records.push_back({.topic = topic,
                         .key = key_prefix + std::to_string(index),
                         .value = value,
                         .partition = index % partitions,
                         .timestamp = timestamp});
    }
    connect().produce(records);
  }

  void grow_to(int partitions) const {
    grow_topic(topic, partitions);
    ASSERT_TRUE(test::wait_until([&] { return backend().find_topic(topic)->partition_count == partitions; }));
  }

  std::map<std::string, Values> get_values_by_key() {
    std::map<std::string, Values> values;
    for (const Record& record : recorder.get_records()) {
      if (record.key->starts_with("key")) values[*record.key].push_back(*record.value);
    }
    return values;
  }

  static void retry_failed_entries(RunningNode& node) {
    for (const ParkedView& view : node.list_parked()) {
      if (view.status != Status::unrecoverable) continue;
      EXPECT_EQ(node.act(Action::Kind::retry, view).result, Answer::Result::done);
    }
  }

  void produce_to(Partition partition, const std::string& value) const {
    connect().produce(std::vector<Record>{{.topic = topic, .key = "key", .value = value, .partition = partition}});
  }

  [[nodiscard]] ledger::Checkpoint read_checkpoint(Partition shard) const {
    return *ledger::read_state(backend(), {get_topics().ledger(), shard})->checkpoint();
  }

  [[nodiscard]] bool has_left_first_phase(Partition shard) const {
    return !read_checkpoint(shard).repartitions.at(0).entry_limits.empty();
  }

  std::set<bool> get_completion_flags() {
    std::set<bool> flags;
    for (Partition shard = 0; shard < 4; ++shard) {
      const auto repartitions = read_checkpoint(shard).repartitions;
      flags.insert(!repartitions.empty() && repartitions.front().complete);
    }
    return flags;
  }
};
LAYBY_ON_BOTH_BROKERS(Repartitioning);

class TopicGrowth : public Repartitioning {};
LAYBY_ON_KAFKA(TopicGrowth);

TEST_P(TopicGrowth, ParkedKeysAreNotOvertakenAcrossNodesAndATakeover) {
  recorder.fail_on({"first"});
  produce_round("first", 4);
  produce_round("second", 4);
  auto remaining_node = launch_node(make_default_subscription());
  auto stopping_node = launch_node(make_default_subscription());
  const auto count_held = [&] { return remaining_node.get_counts().held + stopping_node.get_counts().held; };
  ASSERT_TRUE(test::wait_until([&] {
    return remaining_node.get_summaries().size() == 2 && stopping_node.get_summaries().size() == 2 &&
           count_held() == 2 * key_count;
  }));

  grow_to(6);
  // An earlier timestamp must not matter for records that layby had read before the change.
  produce_round("third", 6, SystemClock{}.now() - 1h);
  produce_round("healthy", 6, {}, key_count, "other");
  ASSERT_TRUE(test::wait_until(
      [&] { return recorder.size() >= key_count && count_held() + recorder.size() == 4 * key_count; }));
  ASSERT_EQ(get_values_by_key().size(), 0U);

  stopping_node.stop();
  ASSERT_TRUE(remaining_node.wait_for_shard_count(4));
  const auto entries = remaining_node.list_parked();
  const auto waiting = std::ranges::find(entries, Status::draining, &ParkedView::status);
  ASSERT_NE(waiting, entries.end());
  EXPECT_THAT(waiting->reason, HasSubstr("waiting for this key's earlier records in shard"));
  EXPECT_THAT(remaining_node.act(Action::Kind::retry, *waiting).detail, HasSubstr("resolve that entry first"));
  for (const ShardSummary& summary : remaining_node.get_summaries()) EXPECT_EQ(summary.problem, std::nullopt);

  recorder.fail_on({});
  retry_failed_entries(remaining_node);
  ASSERT_TRUE(remaining_node.wait_for_held_count(0));
  EXPECT_THAT(get_values_by_key(), Each(Pair(testing::_, Values{"first", "second", "third"})));
  EXPECT_EQ(recorder.size(), 4U * key_count);
}

TEST_P(TopicGrowth, RetryOfAPartlyErasedWaitingEntryDoesNotOvertake) {
  recorder.fail_on({"first"});
  produce_to(0, "first");
  auto node = launch_node(make_default_subscription());
  ASSERT_TRUE(node.wait_for_held_count(1));
  grow_to(6);
  produce_to(5, "erased");
  produce_to(5, "last");
  ASSERT_TRUE(node.wait_for_held_count(3));

  std::optional<ParkedView> entry;
  const auto wait_for_entry = [&](Status status, std::uint64_t held_count) {
    return test::wait_until([&] {
      for (const ParkedView& view : node.list_parked()) {
        if (view.status == status && view.held() == held_count) entry = view;
      }
      return entry && entry->status == status;
    });
  };
  ASSERT_TRUE(wait_for_entry(Status::draining, 2));
  --entry->tail;
  ASSERT_EQ(node.act(Action::Kind::erase_held, *entry).result, Answer::Result::done);
  ASSERT_TRUE(wait_for_entry(Status::exhausted, 1));
  EXPECT_THAT(node.act(Action::Kind::retry, *entry).detail, HasSubstr("after the key's earlier records in shard 0"));
  ASSERT_EQ(recorder.size(), 0U);

  recorder.fail_on({});
  retry_failed_entries(node);
  ASSERT_TRUE(node.wait_for_held_count(0));
  EXPECT_EQ(recorder.get_values(), (Values{"first", "last"}));
}

TEST_P(TopicGrowth, UnreadRecordsAreNotOvertakenAfterAChangeThatNoNodeSaw) {
  run_until_idle(make_default_subscription());
  // More than a scan's window, with the moved keys' records at the end.
  constexpr int backlog_count = 32'000;
  produce_round("backlog", 1, {}, backlog_count, "other");
  produce_round("first", 4);
  grow_to(6);
  produce_round("second", 6);
  grow_to(9);
  produce_round("third", 9);

  const Counts counts = run_until_idle(make_default_subscription());
  EXPECT_EQ(counts.handled, backlog_count + 3U * key_count);
  EXPECT_THAT(get_values_by_key(), Each(Pair(testing::_, Values{"first", "second", "third"})));
}

TEST_P(TopicGrowth, KeysThatAlternateBetweenAStaleAndACurrentProducerStayInOrder) {
  recorder.fail_on({"0"});
  auto node = launch_node(make_default_subscription());
  ASSERT_TRUE(node.wait_for_shard_count(4));
  grow_to(6);
  Values expected;
  for (int round = 0; round < 5; ++round) {
    expected.push_back(std::to_string(round));
    produce_round(expected.back(), round % 2 == 0 ? 4 : 6, SystemClock{}.now() + round * 1ms);
  }
  ASSERT_TRUE(
      test::wait_until([&] { return node.get_counts().held + recorder.size() == expected.size() * key_count; }));
  ASSERT_EQ(recorder.size(), 0U);

  recorder.fail_on({});
  retry_failed_entries(node);
  ASSERT_TRUE(node.wait_for_held_count(0));
  EXPECT_THAT(get_values_by_key(), Each(Pair(testing::_, expected)));
}

TEST_P(TopicGrowth, TrackingEndsOnceProducersHaveRefreshedAndTheMovedKeysAreResolved) {
  recorder.fail_on({"first"});
  produce_round("first", 4);
  run_until_idle(make_default_subscription());
  grow_to(6);
  run_until_idle(make_default_subscription());

  options.clock = std::make_shared<AdvancedClock>();
  {
    auto node = launch_node(make_default_subscription());
    ASSERT_TRUE(test::wait_until([&] { return has_left_first_phase(0); }));
  }
  auto node = launch_node(make_default_subscription());
  produce_round("second", 6);
  ASSERT_TRUE(node.wait_for_held_count(2 * key_count));
  EXPECT_EQ(get_completion_flags(), std::set{false});

  recorder.fail_on({});
  retry_failed_entries(node);
  ASSERT_TRUE(node.wait_for_held_count(0));
  EXPECT_THAT(get_values_by_key(), Each(Pair(testing::_, Values{"first", "second"})));
  EXPECT_TRUE(test::wait_until([&] { return get_completion_flags() == std::set{true}; }));
}

TEST_P(TopicGrowth, RecordsWithEqualTimestampsStayInOrderAcrossTwoGrowths) {
  // Some of these keys are in the same partition of 4 and of 9, and in another one of 6.
  const auto produce_with_murmur2 = [&, timestamp = SystemClock{}.now()](const std::string& value, int partitions) {
    std::vector<Record> records(key_count, {.topic = topic, .value = value, .timestamp = timestamp});
    for (int index = 0; Record& record : records) {
      record.key = "key" + std::to_string(index++);
      record.partition = broker::get_key_partition(*record.key, partitions);
    }
    connect().produce(records);
  };
  recorder.fail_on({"first"});
  produce_with_murmur2("first", 4);
  run_until_idle(make_default_subscription());
  grow_to(6);
  run_until_idle(make_default_subscription());
  produce_with_murmur2("second", 6);
  grow_to(9);
  produce_with_murmur2("third", 9);

  auto node = launch_node(make_default_subscription());
  ASSERT_TRUE(node.wait_for_held_count(3 * key_count));
  recorder.fail_on({});
  retry_failed_entries(node);
  ASSERT_TRUE(node.wait_for_held_count(0));
  EXPECT_THAT(get_values_by_key(), Each(Pair(testing::_, Values{"first", "second", "third"})));
}

TEST_P(TopicGrowth, JobsLeaveTheFirstPhaseAlthoughRecordsArriveDuringEach) {
  run_until_idle(make_default_subscription());
  grow_to(6);
  run_until_idle(make_default_subscription());

  options.clock = std::make_shared<AdvancedClock>();
  const auto faulty = std::make_shared<FaultyBackend>(connect());
  // So the final offsets are always beyond the end offsets of the job that requests them.
  faulty->before_bounds = [&](const broker::TopicPartition& partition) {
    if (partition == broker::TopicPartition{topic, 0}) produce_to(0, "late");
  };
  for (int job = 0; job < 2; ++job) {
    Node node{Broker{faulty}, service, options};
    node.subscribe(make_default_subscription(), recorder.make_handler());
    node.run_until_idle();
  }
  EXPECT_EQ(get_completion_flags(), std::set{true});
}

TEST_P(TopicGrowth, AKeyInSeveralPartitionsDrainsWithoutACommitForEachRecord) {
  recorder.fail_on({"first"});
  produce_to(1, "first");
  run_until_idle(make_default_subscription());
  grow_to(6);
  produce_to(4, "second");
  run_until_idle(make_default_subscription());

  options.clock = std::make_shared<AdvancedClock>();
  auto node = launch_node(make_default_subscription());
  ASSERT_TRUE(test::wait_until([&] { return has_left_first_phase(0) && has_left_first_phase(1); }));
  constexpr int record_count = 60;
  std::vector<Record> records(record_count, {.topic = topic, .key = "key", .value = "later"});
  for (int index = 0; Record& record : records) {
    record.partition = index % 2;
    record.timestamp = SystemClock{}.now() + ++index * 1ms;
  }
  connect().produce(records);
  ASSERT_TRUE(node.wait_for_held_count(record_count + 2));

  const auto count_commits = [&] { return read_checkpoint(0).stamp.sequence + read_checkpoint(1).stamp.sequence; };
  const auto initial_commit_count = count_commits();
  recorder.fail_on({});
  retry_failed_entries(node);
  ASSERT_TRUE(node.wait_for_held_count(0));
  EXPECT_LT(count_commits() - initial_commit_count, record_count / 2U);
  const Values values = recorder.get_values();
  EXPECT_EQ(Values(values.begin(), values.begin() + 2), (Values{"first", "second"}));
}

TEST_P(Repartitioning, ParkedKeysAreNotOvertakenInATopicRecreatedWithAnotherCount) {
  recorder.fail_on({"first"});
  produce_round("first", 4);
  produce_round("second", 4);
  auto node = launch_node(make_default_subscription());
  ASSERT_TRUE(node.wait_for_held_count(2 * key_count));

  backend().delete_topic(topic);
  broker().create_topic(topic, 3);
  produce_round("third", 3, SystemClock{}.now() - 1h);
  produce_round("healthy", 3, {}, key_count, "other");
  ASSERT_TRUE(test::wait_until([&] {
    return std::ranges::all_of(node.get_summaries(), [](const ShardSummary& summary) {
      return summary.problem.value_or("").contains("recreated");
    });
  }));
  EXPECT_EQ(node.act(Action::Kind::accept_gap, make_subscription_view()).result, Answer::Result::done);
  ASSERT_TRUE(test::wait_until([&] { return node.get_counts().held + recorder.size() == 4 * key_count; }));
  ASSERT_EQ(get_values_by_key().size(), 0U);

  recorder.fail_on({});
  retry_failed_entries(node);
  ASSERT_TRUE(node.wait_for_held_count(0));
  EXPECT_THAT(get_values_by_key(), Each(Pair(testing::_, Values{"first", "second", "third"})));
}

TEST_P(Repartitioning, ABacklogNeedsFewerMetadataRequestsThanBatches) {
  constexpr int record_count = 60'000;
  produce_round("backlog", 1, {}, record_count);
  std::atomic<int> request_count = 0;
  const auto counting = std::make_shared<FaultyBackend>(connect());
  counting->before_find_topic = [&](const std::string& name) { request_count += name == topic ? 1 : 0; };

  Node node{Broker{counting}, service, options};
  node.subscribe({.topics = {topic}, .start = earliest, .shards = 1}, [](const Delivery&) { return ok(); });
  EXPECT_EQ(node.run_until_idle().handled, std::uint64_t{record_count});
  // A batch has at most 1,000 records.
  EXPECT_LT(request_count, record_count / 2'000);
}

}  // namespace
}  // namespace layby::subscription
