#include <atomic>

#include "broker/partitioner.hpp"
#include "subscription/node_fixture.hpp"
#include "subscription/raw_kafka.hpp"
#include "support/process.hpp"

namespace layby::subscription {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using testing::HasSubstr;

class Records : public NodeTest {
 protected:
  Records() { topic = make_topic(); }

  /// Parks every record of the topic, deletes them from the source, and has a new node deliver the ledger's copies.
  std::vector<Record> park_and_redeliver() {
    {
      Node node{broker(), service, options};
      node.subscribe(make_default_subscription(), [](const Delivery&) { return reject("\xff not yet\n"); });
      EXPECT_EQ(node.run_until_idle().handled, 0U);
    }
    backend().delete_records_below({topic, 0}, backend().get_bounds({topic, 0}, broker::Isolation::committed).end);
    auto node = launch_node(make_default_subscription());
    EXPECT_TRUE(node.wait_for_shard_count(1));
    for (const ParkedView& view : node.list_parked())
      EXPECT_EQ(node.act(Action::Kind::retry, view).result, Answer::Result::done);
    EXPECT_TRUE(node.wait_for_held_count(0));
    auto records = recorder.get_records();
    std::ranges::sort(records, {}, &Record::offset);
    return records;
  }
};
LAYBY_ON_BOTH_BROKERS(Records);

class KafkaRecords : public Records {};
LAYBY_ON_KAFKA(KafkaRecords);

TEST_P(Records, ArbitraryBytesRoundTripThroughTheLedger) {
  const std::vector<Header> headers{{"twice", "1"}, {"twice", "\0\xff"s}, {"null", std::nullopt}, {"empty", ""}};
  broker().produce(std::vector<Record>{{.topic = topic, .key = "\0\xff\n"s, .value = "{\"broken", .headers = headers},
                                       {.topic = topic, .key = "\0\xff\n"s, .value = "\x07\0\0\0\1avro"s},
                                       {.topic = topic, .key = "", .value = ""},
                                       {.topic = topic, .key = ""},
                                       {.topic = topic, .headers = headers}});
  const auto source = read_all(topic);
  EXPECT_EQ(park_and_redeliver(), source);
}

TEST_P(Records, RecordsAtTheSizeLimitAreHeldWhole) {
  const std::string large(1'048'000, 'x');
  for (const Record& record : {Record{.topic = topic, .key = "a", .value = large}, Record{.topic = topic, .key = large},
                               Record{.topic = topic, .key = "b", .headers = {{"h", large}}}}) {
    broker().produce({&record, 1});
  }
  const auto source = read_all(topic);
  EXPECT_TRUE(park_and_redeliver() == source);
}

TEST_P(KafkaRecords, ARecordThatFitsOnlyCompressedIsHeldWhole) {
  const std::string huge(std::size_t{20} << 20, 'x');
  write_compressed(topic, huge);
  EXPECT_TRUE(park_and_redeliver().at(0).value == huge);
}

TEST_P(Records, AMillionRecordsBehindAParkedKeyAreHeldAndDrainInOrder) {
  constexpr int backlog = 1'000'000;
  std::atomic<bool> fixed = false;
  std::atomic<int> drained = 0;
  RunningNode node{broker(), service, make_default_subscription(),
                   [&](const Delivery& delivery) {
                     if (delivery.key() != "a") return recorder.make_handler()(delivery);
                     if (!fixed) return reject("bad");
                     EXPECT_EQ(delivery.value(), std::to_string(drained++));
                     return ok();
                   },
                   options};
  int produced = 0;
  const auto produce_numbered_records = [&](int count) {
    std::vector<Record> records;
    while (count-- > 0) records.push_back({.topic = topic, .key = "a", .value = std::to_string(produced++)});
    broker().produce(records);
  };
  while (produced < backlog) {
    produce_numbered_records(100'000);
    produce({"b", "c", "d", "e"});
  }
  ASSERT_TRUE(recorder.wait_for_record_count(40));
  ASSERT_TRUE(test::wait_until([&] { return node.get_counts().held == backlog; }, 200s));

  fixed = true;
  EXPECT_EQ(node.act(Action::Kind::retry, node.list_parked().at(0)).result, Answer::Result::done);
  EXPECT_TRUE(test::wait_until(
      [&] {
        produce_numbered_records(10);
        return node.get_counts().parked == 0;
      },
      200s));
  EXPECT_TRUE(test::wait_until([&] { return drained == produced; }));
}

TEST_P(Records, AGapStopsThePartitionUntilAnOperatorAcceptsIt) {
  run_until_idle(make_default_subscription());
  produce({"a1", "a2", "a3"});
  backend().delete_records_below({topic, 0}, 2);
  auto node = launch_node(make_default_subscription());
  ASSERT_TRUE(node.wait_for_problem("offsets 0 to 1 were deleted"));
  EXPECT_EQ(recorder.size(), 0U);
  EXPECT_THAT(node.act(Action::Kind::accept_gap, make_subscription_view()).detail, HasSubstr("continues at offset 2"));
  ASSERT_TRUE(recorder.wait_for_record_count(1));
  EXPECT_EQ(recorder.get_values(), Values{"a3"});
}

TEST_P(Records, ARecreatedTopicStopsUntilAnOperatorAcceptsIt) {
  produce({"a1", "a2"});
  auto node = launch_node(make_default_subscription());
  ASSERT_TRUE(recorder.wait_for_record_count(2));
  backend().delete_topic(topic);
  broker().create_topic(topic, 1);
  ASSERT_TRUE(node.wait_for_problem("recreated, so records that were not yet read are gone"));
  connect().produce(std::vector<Record>(3, {.topic = topic, .key = "b", .value = "new"}));
  EXPECT_EQ(node.act(Action::Kind::accept_gap, make_subscription_view()).result, Answer::Result::done);
  ASSERT_TRUE(recorder.wait_for_record_count(5));
  EXPECT_EQ(recorder.get_values(), (Values{"a1", "a2", "new", "new", "new"}));
}

TEST_P(Records, AYearOldRecordIsHeldAndArchivedAsANewOne) {
  topic = test::make_unique_name("old");
  backend().create_topic({.name = topic, .retention = broker::unlimited_retention});
  const Time now = SystemClock{}.now();
  const Time old_timestamp = now - std::chrono::days{365};
  broker().produce(std::vector<Record>{{.topic = topic, .key = "a", .value = "a1", .timestamp = old_timestamp}});
  recorder.fail_on({"a1"});
  auto node = launch_node(make_default_subscription());
  ASSERT_TRUE(node.wait_for_held_count(1));
  EXPECT_GE(read_all(get_topics().held()).at(0).timestamp, now);
  EXPECT_EQ(node.act(Action::Kind::skip, node.list_parked().at(0)).result, Answer::Result::done);
  const Record archived = read_all(get_topics().archive()).at(0);
  EXPECT_THAT(*archived.value, HasSubstr("\"timestamp\":" + std::to_string(old_timestamp.time_since_epoch().count())));
  for (const std::string& name : {get_topics().held(), get_topics().archive()})
    EXPECT_FALSE(backend().get_topic_settings(name).expires);
}

TEST_P(KafkaRecords, AbortedRecordsAreNotDeliveredAndKafkasOwnToolShowsTheLag) {
  topic = test::make_unique_name("compacted");
  backend().create_topic({.name = topic, .compacted = true});
  write_in_transaction(topic, "a1", true);
  write_in_transaction(topic, "b-aborted", false);
  write_in_transaction(topic, "c1", true);
  ASSERT_TRUE(
      test::wait_until([&] { return backend().get_bounds({topic, 0}, broker::Isolation::committed).end == 6; }));
  run_until_idle(make_default_subscription());
  EXPECT_THAT(recorder.get_values(), testing::UnorderedElementsAre("a1", "c1"));
  EXPECT_EQ(backend()
                .get_group_offsets(get_topics().default_group(), std::vector<broker::TopicPartition>{{topic, 0}})
                .at({topic, 0})
                .offset,
            6);

  produce({"d1", "e1"});
  const auto described =
      test::run_process({std::string{LAYBY_SOURCE_DIR} + "/scripts/kafka", "java",
                         "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand", "--bootstrap-server",
                         test::get_kafka_address(), "--describe", "--group", get_topics().default_group()});
  EXPECT_THAT(described.out, testing::ContainsRegex(topic + " +0 +6 +8 +2 "));
}

TEST_P(KafkaRecords, AParkedKeyStaysHeldWhenItMovesToANewPartition) {
  topic = make_topic(2);
  std::string key = "a";
  while (broker::get_key_partition(key, 4) < 2) ++key[0];
  recorder.fail_on({key + "1"});
  produce({key + "1"});
  auto node = launch_node(make_default_subscription());
  ASSERT_TRUE(node.wait_for_held_count(1));

  grow_topic(topic, 4);
  ASSERT_TRUE(test::wait_until([&] { return backend().find_topic(topic)->partition_count == 4; }));
  const Partition moved = broker::get_key_partition(key, 4);
  connect().produce(std::vector<Record>{{.topic = topic, .key = key, .value = "behind", .partition = moved},
                                        {.topic = topic, .key = "other", .value = "flows", .partition = moved}});
  ASSERT_TRUE(node.wait_for_held_count(2));
  ASSERT_TRUE(recorder.wait_for_record_count(1));
  EXPECT_EQ(recorder.get_values(), Values{"flows"});
  for (const ShardSummary& summary : node.get_summaries()) EXPECT_EQ(summary.problem, std::nullopt);
}

TEST_P(Records, AnotherServiceSeesNothingOfRetriesAndSkips) {
  produce({"a1", "a2", "b1"});
  HandlerRecorder other;
  const RunningNode other_service_node{connect(), test::make_unique_name("audit"), make_default_subscription(),
                                       other.make_handler(), options};
  recorder.fail_on({"a1"});
  auto node = launch_node(make_default_subscription());
  ASSERT_TRUE(node.wait_for_held_count(2));
  EXPECT_EQ(node.act(Action::Kind::retry, node.list_parked().at(0)).result, Answer::Result::failed);
  EXPECT_EQ(node.act(Action::Kind::skip, node.list_parked().at(0)).result, Answer::Result::done);
  produce({"a3"});
  ASSERT_TRUE(other.wait_for_record_count(4));
  EXPECT_THAT(other.get_values(), testing::UnorderedElementsAre("a1", "a2", "a3", "b1"));
  EXPECT_EQ(read_all(topic).size(), 4U);
}

}  // namespace
}  // namespace layby::subscription
