#include <algorithm>
#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include <boost/crc.hpp>
#include <boost/scope/scope_exit.hpp>

#include "broker/inspector.hpp"
#include "subscription/faulty_backend.hpp"
#include "subscription/kafka_admin.hpp"
#include "subscription/node_fixture.hpp"
#include "subscription/outputs/output_validator.hpp"

namespace layby::subscription {
namespace {

using namespace std::chrono_literals;
using testing::Each;
using testing::Field;
using testing::HasSubstr;
using Keys = std::multiset<std::string>;

class OutputTest : public NodeTest {
 protected:
  OutputTest() { topic = make_topic(); }

  /// Produces one record for each of `count` keys, of which every `bad_interval`-th starts with "bad".
  void produce_keys(int count, int bad_interval) {
    std::vector<Record> records;
    for (int index = 1; index <= count; ++index) {
      const bool is_bad = index % bad_interval == 0;
      const std::string key = (is_bad ? "bad" : "good") + std::to_string(good_keys.size() + bad_keys.size());
      (is_bad ? bad_keys : good_keys).insert(key);
      records.push_back({.topic = topic, .key = key, .value = "x"});
    }
    broker().produce(records);
  }

  /// Emits one record with the delivery's key, after `corrupt` has changed it if the key is a bad one.
  Handler make_handler(const std::function<void(Record&)>& corrupt) {
    return [this, corrupt](const Delivery& delivery) {
      Record output{.topic = output_topic, .key = std::string{*delivery.key()}, .value = std::string(500, 'x')};
      if (output.key->starts_with("bad")) corrupt(output);
      const std::scoped_lock lock{mutex_};
      max_call_count = std::max(max_call_count.load(), ++call_counts_[std::string{*delivery.key()}]);
      return ok({output});
    };
  }

  [[nodiscard]] Keys read_output_keys() const {
    Keys keys;
    for (const Record& record : read_all(output_topic)) keys.insert(*record.key);
    return keys;
  }

  /// Expects that exactly the bad keys park, with `reason`, and that each other key's output is stored once.
  void expect_only_bad_keys_parked(RunningNode& node, const std::string& reason) {
    ASSERT_TRUE(node.wait_for_held_count(bad_keys.size()));
    ASSERT_TRUE(test::wait_until([&] { return read_output_keys().size() >= good_keys.size(); }));
    Keys parked_keys;
    for (const ParkedView& view : node.list_parked()) parked_keys.insert(*view.ref.key);
    EXPECT_EQ(parked_keys, bad_keys);
    EXPECT_THAT(node.list_parked(), Each(Field(&ParkedView::reason, HasSubstr(reason))));
    EXPECT_EQ(read_output_keys(), good_keys);
  }

  void configure_output_topic(const std::string& name, const std::string& value) {
    set_topic_config(output_topic, name, value);
    ASSERT_TRUE(test::wait_until(
        [&] { return broker::find_inspector(backend())->get_topic_config(output_topic)[name] == value; }));
  }

  static auto get_restart_count(RunningNode& node) { return node.get_metrics().front().totals.shard_restarts; }

  std::string output_topic = make_topic();
  std::shared_ptr<FaultyBackend> faulty = std::make_shared<FaultyBackend>(broker());
  Keys good_keys;
  Keys bad_keys;
  std::atomic<int> max_call_count = 0;

 private:
  std::mutex mutex_;
  std::map<std::string, int> call_counts_;
};

void set_future_timestamp(Record& record) { record.timestamp = SystemClock{}.now() + 2h; }

class KafkaOutputs : public OutputTest {};
LAYBY_ON_KAFKA(KafkaOutputs);

TEST_P(KafkaOutputs, ATimestampBeyondTheTopicLimitParksItsKeyWithoutARestart) {
  configure_output_topic("message.timestamp.after.max.ms", "3600000");
  produce_keys(100, 5);
  RunningNode node{broker(), service, make_default_subscription(), make_handler(set_future_timestamp), options};
  expect_only_bad_keys_parked(node, "message.timestamp.after.max.ms");
  EXPECT_EQ(get_restart_count(node), 0U);
  EXPECT_EQ(max_call_count, 1);
}

TEST_P(KafkaOutputs, ATopicThatUsesLogAppendTimeTakesAnyTimestamp) {
  configure_output_topic("message.timestamp.after.max.ms", "3600000");
  configure_output_topic("message.timestamp.type", "LogAppendTime");
  produce_keys(2, 1);
  const RunningNode node{broker(), service, make_default_subscription(), make_handler(set_future_timestamp), options};
  EXPECT_TRUE(test::wait_until([&] { return read_output_keys() == bad_keys; }));
}

TEST_P(KafkaOutputs, BatchesAreCutToTheTopicLimit) {
  configure_output_topic("max.message.bytes", "4000");
  produce_keys(300, 100);
  const auto enlarge_value = [](Record& record) { record.value->resize(5'000); };
  RunningNode node{broker(), service, make_default_subscription(), make_handler(enlarge_value), options};
  expect_only_bad_keys_parked(node, "too large");
  EXPECT_EQ(get_restart_count(node), 0U);
}

TEST_P(KafkaOutputs, ALimitThatIsLoweredWhileTheNodeRunsCostsOneRestart) {
  produce_keys(1, 2);
  const auto enlarge_value = [](Record& record) { record.value->resize(5'000); };
  RunningNode node{broker(), service, make_default_subscription(), make_handler(enlarge_value), options};
  ASSERT_TRUE(test::wait_until([&] { return read_output_keys() == good_keys; }));
  configure_output_topic("max.message.bytes", "4000");
  produce_keys(100, 2);
  expect_only_bad_keys_parked(node, "too large");
  EXPECT_EQ(get_restart_count(node), 1U);
}

TEST_P(KafkaOutputs, ARefusalThatNoSettingShowsParksItsKeysWithKafkasReason) {
  configure_output_topic("message.timestamp.after.max.ms", "3600000");
  faulty->after_topic_settings = [](broker::TopicSettings& settings) { settings.max_timestamp_lead.reset(); };
  produce_keys(40, 10);
  RunningNode node{Broker{faulty}, service, make_default_subscription(), make_handler(set_future_timestamp), options};
  expect_only_bad_keys_parked(node, "Broker: Invalid timestamp");
  EXPECT_EQ(get_restart_count(node), 1U);
  EXPECT_LE(max_call_count, 2);
}

TEST_P(KafkaOutputs, ThePartitionerSettingAppliesToEmittedRecords) {
  output_topic = make_topic(5);
  produce_keys(12, 100);
  const Broker crc32_broker = kafka({{"bootstrap.servers", test::get_kafka_address()}, {"partitioner", "consistent"}});
  const RunningNode node{crc32_broker, service, make_default_subscription(), make_handler({}), options};
  ASSERT_TRUE(test::wait_until([&] { return read_output_keys() == good_keys; }));
  for (const Record& record : read_all(output_topic)) {
    boost::crc_32_type checksum;
    checksum.process_bytes(record.key->data(), record.key->size());
    EXPECT_EQ(record.partition, static_cast<Partition>(checksum.checksum() % 5));
  }
}

class Outputs : public OutputTest {};
LAYBY_ON_BOTH_BROKERS(Outputs);

TEST_P(Outputs, ManyKeysThatAreRefusedOnlyAtCommitCostOneRestart) {
  faulty->before_commit = [](std::span<const Record> records) {
    if (std::ranges::count(records, "invalid", &Record::value) > 0) throw RefusedError("schema violation");
  };
  produce_keys(45, 3);
  const Handler handler = make_handler([](Record& record) { record.value = "invalid"; });
  const auto async_handler = [&](const Delivery& delivery, const Completion& complete) { complete(handler(delivery)); };
  RunningNode node{Broker{faulty}, service, make_default_subscription(), async_handler, options};
  expect_only_bad_keys_parked(node, "schema violation");
  produce_keys(4, 2);
  expect_only_bad_keys_parked(node, "schema violation");
  EXPECT_EQ(get_restart_count(node), 1U);
  EXPECT_LE(max_call_count, 2);
}

TEST_P(Outputs, APartitionThatBecomesUnavailableFailsOnlyTheCallsThatMayWriteToIt) {
  output_topic = make_topic(2);
  std::atomic<bool> has_leader = true;
  faulty->get_unavailable_partitions = [&](const std::string&) {
    return has_leader ? broker::UnavailablePartitions{} : broker::UnavailablePartitions{{1, "has no leader"}};
  };
  OutputValidator check{faulty};
  const auto get_verdict_kind = [&](std::optional<Partition> partition) {
    Verdict verdict = ok({{.topic = output_topic, .partition = partition}});
    check.validate_verdict(verdict);
    return verdict.kind;
  };
  ASSERT_EQ(get_verdict_kind(1), Verdict::Kind::ok);
  has_leader = false;
  ASSERT_TRUE(test::wait_until([&] { return get_verdict_kind(1) == Verdict::Kind::unavailable; }));
  EXPECT_EQ(get_verdict_kind(std::nullopt), Verdict::Kind::unavailable);
  EXPECT_EQ(get_verdict_kind(0), Verdict::Kind::ok);
  has_leader = true;
  EXPECT_TRUE(test::wait_until([&] { return get_verdict_kind(1) == Verdict::Kind::ok; }));
}

TEST_P(Outputs, ARefusalOfTheLedgerParksNoKey) {
  std::atomic<int> refusal_count = 0;
  faulty->before_commit = [&](std::span<const Record> records) {
    if (records.front().topic == output_topic && records.back().topic == get_topics().ledger() &&
        ++refusal_count <= 2) {
      throw RefusedError("the ledger is not writable");
    }
  };
  produce_keys(1, 2);
  RunningNode node{Broker{faulty}, service, make_default_subscription(), make_handler({}), options};
  expect_only_bad_keys_parked(node, "");
  EXPECT_EQ(get_restart_count(node), 2U);
}

TEST_P(Outputs, ABlockedLookupDelaysNeitherOtherCallsNorTheCompletingThread) {
  const std::string missing_topic = test::make_unique_name("missing");
  std::atomic<bool> lookup_started = false;
  std::atomic<bool> lookup_blocked = true;
  faulty->before_find_topic = [&](const std::string& name) {
    if (name != missing_topic) return;
    lookup_started = true;
    while (lookup_blocked) lookup_blocked.wait(true);
  };
  const auto unblock_lookup = [&] {
    lookup_blocked = false;
    lookup_blocked.notify_all();
  };
  const Handler handler = make_handler([&](Record& record) { record.topic = missing_topic; });
  std::mutex event_loop;
  const auto async_handler = [&](const Delivery& delivery, const Completion& complete) {
    const std::scoped_lock lock{event_loop};
    complete(handler(delivery));
  };
  produce_keys(3, 1);
  RunningNode node{Broker{faulty}, service, make_default_subscription(), async_handler, options};
  const boost::scope::scope_exit unblock_on_failure{unblock_lookup};
  ASSERT_TRUE(test::wait_until([&] { return lookup_started.load(); }));

  produce_keys(20, 100);
  ASSERT_TRUE(test::wait_until([&] { return read_output_keys() == good_keys; }, 20s));
  unblock_lookup();
  expect_only_bad_keys_parked(node, "does not exist");
}

TEST_P(Outputs, CallsShareTheLookupOfAMissingTopicUntilItIsCreated) {
  const std::string missing_topic = test::make_unique_name("missing");
  std::atomic<int> lookup_count = 0;
  faulty->before_find_topic = [&](const std::string& name) { lookup_count += name == missing_topic ? 1 : 0; };
  produce_keys(80, 2);
  Subscription retrying = make_default_subscription();
  retrying.retries = {.max_retries = 1'000, .backoff = 200ms, .max_backoff = 200ms};
  const auto started_at = std::chrono::steady_clock::now();
  RunningNode node{Broker{faulty}, service, retrying,
                   make_handler([&](Record& record) { record.topic = missing_topic; }), options};
  expect_only_bad_keys_parked(node, "does not exist");
  const int count = lookup_count;
  EXPECT_LE(count, 1 + (std::chrono::steady_clock::now() - started_at) / 1s);

  connect().create_topic(missing_topic, 1);
  EXPECT_TRUE(test::wait_until([&] { return read_all(missing_topic).size() == bad_keys.size(); }));
}

}  // namespace
}  // namespace layby::subscription
