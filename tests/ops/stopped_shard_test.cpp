#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "ops/alerts/planner.hpp"
#include "ops/leader/shard_monitor.hpp"
#include "samples.hpp"

namespace layby::ops {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;

class StoppedShard : public testing::Test, public AggregateHarness {
 protected:
  StoppedShard() {
    ShardSummary last_summary = make_summary(1);
    last_summary.stopped = true;
    publish_summary(last_summary);
  }

  void publish_summary(const ShardSummary& heartbeat) {
    handle_inputs(heartbeat);
    monitor.record_heartbeat(get_shard().get_id(), true, now);
  }
  void run_for(Duration duration) {
    for (const Time end = now + duration; now < end; now += 250ms) {
      run_batch([&](Aggregate& aggregate) {
        const ShardMonitor::Findings due = monitor.check_shards(view.get_shard_table().list_shards(), now);
        for (const ShardId& id : due.stopped) aggregate.shards().mark_stopped(id);
        for (const auto& [id, heard_at] : due.unresponsive) aggregate.shards().mark_unresponsive(id, heard_at);
      });
      planner.tick({view.get_shard_table().list_shards(), [](const SubscriptionId&) { return false; },
                    [] { return std::string{"id"}; }},
                   now);
      if (const auto& message = planner.get_state().outgoing) {
        alerts.insert(alerts.end(), message->alerts.begin(), message->alerts.end());
        planner.clear_outgoing_message();
      }
    }
  }
  [[nodiscard]] Shard get_shard() const { return view.get_shard_table().list_shards().at(0); }

  ShardMonitor monitor;
  AlertPlanner planner{{}, {}, base_time};
  std::vector<Alert> alerts;
};

TEST_F(StoppedShard, NeverShowsAsStoppedIfASuccessorReportsInTime) {
  run_for(2s);
  EXPECT_FALSE(get_shard().stopped_at);
  publish_summary(make_summary(2));
  run_for(10s);
  EXPECT_FALSE(get_shard().stopped_at);
}

TEST_F(StoppedShard, ShowsWithinFiveSecondsAndARestartRaisesNoAlert) {
  const Time stop_time = now;
  run_for(4s);
  EXPECT_EQ(get_shard().stopped_at, stop_time);
  run_for(50s);
  publish_summary(make_summary(2));
  run_for(30s);
  EXPECT_FALSE(get_shard().stopped_at);
  EXPECT_THAT(alerts, IsEmpty());
}

TEST_F(StoppedShard, RaisesTheSilentAlertIfItStaysStopped) {
  run_for(70s);
  EXPECT_TRUE(get_shard().stopped_at);
  ASSERT_THAT(alerts, ElementsAre(Field(&Alert::kind, Alert::Kind::silent)));
  EXPECT_EQ(alerts[0].reason, "stopped cleanly, and not restarted");
}

}  // namespace
}  // namespace layby::ops
