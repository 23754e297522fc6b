#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "broker/partitioner.hpp"
#include "election/codec.hpp"
#include "election/coordination_cache.hpp"
#include "fake_service_fixture.hpp"
#include "layby/campaign.hpp"

namespace layby::ops {
namespace {

class ShardLiveness : public FakeServiceFixture {
 protected:
  /// Publishes a heartbeat whose interval is too long for the shard to become silent by missing the next ones.
  void publish_heartbeat(const SubscriptionId& id, Term term) const {
    ShardSummary heartbeat = make_summary(1, id);
    heartbeat.stamp.term = term;
    heartbeat.interval = 1h;
    publish_message(heartbeat);
  }

  /// Writes a lease of 200 ms that is never renewed, as a killed node whose clock reads `granted_at` leaves it.
  void write_last_lease(const SubscriptionId& id, Time granted_at) const {
    const Role role{ledger::Topics{{}, id}.shard_role(0)};
    Record record =
        election::make_lease_record(role, {MemberId{"node-a"}, {1, 1}, granted_at, granted_at + 200ms}, std::nullopt);
    record.partition = broker::get_key_partition(role.str(), election::ensure_topic(backend()).partition_count);
    publish_heartbeat(id, Term{backend().append({&record, 1}).front()});
  }

  static std::string get_state(ReplicaClient& ops, const SubscriptionId& id) {
    const json::value status = ops.get_json("/v1/status");
    for (const json::value& report : status.at("subscriptions").as_array()) {
      if (get_string(report.at("service")) == id.service) return get_string(report.at("state"));
    }
    return "absent";
  }
};
LAYBY_ON_BOTH_BROKERS(ShardLiveness);

TEST_P(ShardLiveness, OnlyAShardWhoseLeaseExpiredWithoutASuccessorIsSilent) {
  const SubscriptionId alive{test::make_unique_name("alive")};
  Elector elector{connect(), {.lease = 3s}};
  Campaign campaign = elector.campaign(Role{ledger::Topics{{}, alive}.shard_role(0)});
  const auto tenure = campaign.wait_to_lead({});
  publish_heartbeat(alive, tenure->term());

  // The clock of the killed node is a day ahead.
  write_last_lease(subscription, SystemClock{}.now() + 24h);
  ReplicaClient ops{connect(), context};
  EXPECT_TRUE(test::wait_until([&] { return get_state(ops, subscription) == "silent"; }));
  EXPECT_EQ(get_state(ops, alive), "running");
}

}  // namespace
}  // namespace layby::ops
