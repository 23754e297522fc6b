#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <boost/scope/scope_exit.hpp>

#include "subscription/kafka_admin.hpp"
#include "subscription/node_fixture.hpp"

namespace layby::subscription {
namespace {

class ProduceQuota : public NodeTest {};
LAYBY_ON_KAFKA(ProduceQuota);

TEST_P(ProduceQuota, SlowsHoldingAndIsReportedWhileLeasesHold) {
  constexpr int shard_count = 8;
  constexpr int record_count = 640;
  constexpr std::size_t record_bytes = 100'000;
  topic = make_topic(shard_count);
  std::vector<Record> records;
  records.reserve(record_count);
  for (int index = 0; index < record_count; ++index) {
    const Partition partition = index % shard_count;
    records.push_back({.topic = topic,
                       .key = std::to_string(partition),
                       .value = std::string(record_bytes, 'x'),
                       .partition = partition});
  }
  broker().produce(records);

  const std::string client_id = test::make_unique_name("throttled");
  set_produce_quota(client_id, 1 << 20);
  const boost::scope::scope_exit remove_quota{[&] { set_produce_quota(client_id, std::nullopt); }};
  options.lease = NodeOptions{}.lease;
  RunningNode node{kafka({{"bootstrap.servers", test::get_kafka_address()}, {"client.id", client_id}}), service,
                   make_default_subscription(), [](const Delivery&) { return reject("bad record"); }, options};
  const auto get_restart_count = [&] { return node.get_metrics().front().totals.shard_restarts; };

  // Kafka allows a burst of ten seconds' quota, so this much is held only after a whole period of throttling.
  constexpr std::uint64_t records_beyond_burst = 150;
  std::string throttling;
  ASSERT_TRUE(test::wait_until([&] {
    for (const ShardSummary& summary : node.get_summaries()) throttling = summary.throttling.value_or(throttling);
    return get_restart_count() > 0 || (node.get_counts().held >= records_beyond_burst && !throttling.empty());
  }));
  ASSERT_EQ(get_restart_count(), 0U);
  EXPECT_THAT(throttling, testing::HasSubstr("quota"));

  node.stop();
  EXPECT_EQ(get_restart_count(), 0U);
}

}  // namespace
}  // namespace layby::subscription
