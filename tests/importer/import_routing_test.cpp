// Dead letters go to the shard that reads their key now.

#include <functional>
#include <string>
#include <vector>

#include "broker/partitioner.hpp"
#include "core/ids.hpp"
#include "importer/importer.hpp"
#include "subscription/node_fixture.hpp"

namespace layby::importer {
namespace {

class ImportRouting : public subscription::NodeTest {
 protected:
  static constexpr int key_count = 40;

  void SetUp() override {
    layby::subscription::NodeTest::SetUp();
    topic = make_topic(4);
    dead_letter_topic = make_topic(1);
  }
  /// Produces one dead letter for each key, from the source partition that `get_partition` returns for it.
  void produce_dead_letters(const std::function<Partition(const std::string&)>& get_partition) const {
    std::vector<Record> records;
    for (int index = 0; index < key_count; ++index) {
      const std::string key = std::to_string(index);
      records.push_back({.topic = dead_letter_topic,
                         .key = key,
                         .value = "dead",
                         .headers = {{"__connect.errors.topic", topic},
                                     {"__connect.errors.partition", std::to_string(get_partition(key))},
                                     {"__connect.errors.offset", std::to_string(index)}}});
    }
    broker().produce(records);
  }
  void run_import() {
    const auto ignore_progress = [](std::uint64_t /*done*/, std::uint64_t /*total*/) {};
    Importer{backend(), {.subscription = {service}, .from_topic = dead_letter_topic}, ignore_progress}.run_import(
        {.id = core::generate_uuid(), .kind = Action::Kind::import, .subscription = {service}, .by = "operator"},
        ignore_progress);
  }

  std::string dead_letter_topic;
};
LAYBY_ON_BOTH_BROKERS(ImportRouting);

TEST_P(ImportRouting, DeadLettersFromBeforeTheTopicGrewGoToTheKeysCurrentShard) {
  layby::subscription::RunningNode node = launch_node(make_default_subscription());
  ASSERT_TRUE(node.wait_for_shard_count(4));
  produce_dead_letters([](const std::string& key) { return broker::get_key_partition(key, 2); });
  run_import();
  ASSERT_TRUE(node.wait_for_held_count(key_count));
  for (const ParkedView& view : node.list_parked()) {
    EXPECT_EQ(view.ref.parking->shard, broker::get_key_partition(*view.ref.key, 4)) << *view.ref.key;
  }
}

TEST_P(ImportRouting, DeadLettersOfACustomPartitionerStayInTheirSourcePartitionsShard) {
  layby::subscription::RunningNode node = launch_node(make_default_subscription());
  ASSERT_TRUE(node.wait_for_shard_count(4));
  produce_dead_letters([](const std::string& key) { return std::stoi(key) % 4; });
  run_import();
  ASSERT_TRUE(node.wait_for_held_count(key_count));
  for (const ParkedView& view : node.list_parked()) EXPECT_EQ(view.ref.parking->shard, std::stoi(*view.ref.key) % 4);
}

TEST_P(ImportRouting, AResumedImportKeepsTheRoutingOfTheInterruptedRun) {
  run_until_idle(make_default_subscription());
  const auto get_old_partition = [](const std::string& key) { return broker::get_key_partition(key, 2); };
  produce_dead_letters(get_old_partition);
  // The interrupted run stored no routing, and every shard except shard 1 finished it.
  for (const Partition shard : {0, 2, 3}) {
    backend().append(
        std::vector<Record>{{.topic = get_topics().ledger(),
                             .key = std::string{ledger::import_prefix} + backend().find_topic(dead_letter_topic)->id,
                             .value = ledger::encode(ledger::ImportProgress{.completed_offsets = {key_count}}),
                             .partition = shard}});
  }
  layby::subscription::RunningNode node = launch_node(make_default_subscription());
  ASSERT_TRUE(node.wait_for_shard_count(4));
  run_import();
  std::uint64_t expected_count = 0;
  for (int index = 0; index < key_count; ++index) expected_count += get_old_partition(std::to_string(index));
  EXPECT_TRUE(node.wait_for_held_count(expected_count));
}

TEST(KeyRouting, ASmallSampleIdentifiesTheHashOnlyIfThePreviousCountIsKnown) {
  for (const auto hash : {broker::KeyHash::murmur2, broker::KeyHash::crc32, broker::KeyHash::fnv1a}) {
    KeySample sample;
    for (const char* key : {"a", "b", "c", "d", "e", "f"}) sample.emplace(key, broker::select_partition(hash, key, 6));
    EXPECT_EQ(infer_routing(sample, 10, 6), (KeyRouting{hash, 10}));
    EXPECT_EQ(infer_routing(sample, 10, 0), KeyRouting{});
  }
}

}  // namespace
}  // namespace layby::importer
