#include "ops/alerts/planner.hpp"

#include <format>

#include <boost/json/value.hpp>
#include <gmock/gmock.h>

#include "../samples.hpp"
#include "ops/alerts/formats.hpp"

namespace layby::ops {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;
using Messages = std::vector<std::string>;

ParkedView with_status(ParkedView view, Status status, Duration failure_delay = 1s) {
  view.status = status;
  view.last_failed_at += failure_delay;
  ++view.stamp->sequence;
  return view;
}

/// A leader whose webhook accepts every message immediately.
class Alerts : public testing::Test {
 protected:
  template <class Decide>
  void decide(Decide decide) {
    fold.run_batch([&](Aggregate& aggregate) {
      decide(aggregate);
      planner.observe_changes(aggregate.get_batch().changes, fold.view);
    });
  }
  template <class... Inputs>
  void publish(const Inputs&... inputs) {
    decide([&](Aggregate& aggregate) { (aggregate.handle(inputs), ...); });
  }
  void publish_heartbeat(std::optional<std::string> outage, std::optional<std::string> problem = {}) {
    ShardSummary heartbeat = make_summary(++sequence_);
    heartbeat.outage = std::move(outage);
    heartbeat.problem = std::move(problem);
    publish(heartbeat);
  }

  /// Advances the clock by `duration`, and returns each message's alerts as KIND:COUNT.
  Messages advance_time(Duration duration) {
    Messages messages;
    for (const Time end = fold.now + duration; fold.now < end; fold.now += 1s) {
      planner.tick({fold.view.get_shard_table().list_shards(),
                    [&](const SubscriptionId& id) {
                      return fold.view.get_entry_table().count_entries({.service = id.service}) > 0;
                    },
                    [&] { return std::to_string(++sequence_); }},
                   fold.now);
      if (!planner.get_state().outgoing || webhook_down) continue;
      last_alerts = planner.get_state().outgoing->alerts;
      std::string& text = messages.emplace_back();
      for (const Alert& alert : last_alerts) {
        text += std::format("{}{}:{}", text.empty() ? "" : " ", std::string{to_json(alert).at("kind").as_string()},
                            alert.count);
      }
      planner.clear_outgoing_message();
    }
    return messages;
  }

  /// Passes the state through the log's stored format.
  void change_leader() {
    const Record stored = to_record(Change{Event::alerted, fold.now, planner.get_state()}, Topics{{}, "ops"});
    const auto state = std::get<AlertState>(decode_change(*stored.value)->state);
    EXPECT_EQ(state, planner.get_state());
    planner = {{}, state, fold.now};
  }

  AggregateHarness fold;
  AlertPlanner planner{{}, {}, base_time};
  bool webhook_down = false;
  std::vector<Alert> last_alerts;

 private:
  std::int64_t sequence_ = 0;
};

TEST_F(Alerts, ABurstIsOneMessageSoonAfterItEnds) {
  for (std::uint64_t number = 0; number < 500; ++number) {
    publish(make_parked_view(number));
    if (number % 100 == 99) {
      EXPECT_THAT(advance_time(1s), IsEmpty());
    }
  }
  EXPECT_THAT(advance_time(2s), ElementsAre("parked:500"));
  EXPECT_EQ(last_alerts[0], (Alert{Alert::Kind::parked, get_sample_subscription(), 500, "key-0",
                                   get_entry_id(make_parked_view(0)), "unspecified cause"}));
  EXPECT_THAT(advance_time(20min), IsEmpty());
}

TEST_F(Alerts, ContinuousParkingIsReportedPromptlyAndThenOncePerInterval) {
  std::vector<std::pair<std::uint64_t, std::string>> sent;
  for (std::uint64_t second = 0; second < 700; ++second) {
    publish(make_parked_view(second));
    for (const std::string& message : advance_time(1s)) sent.emplace_back(second, message);
  }
  EXPECT_THAT(sent,
              ElementsAre(std::pair{10U, "parked:11"}, std::pair{320U, "parked:310"}, std::pair{630U, "parked:310"}));
  EXPECT_THAT(advance_time(10min), ElementsAre("parked:69"));
}

TEST_F(Alerts, ANewKindIsNotDelayedByTheRateLimitOfAnother) {
  publish(make_parked_view(1));
  ASSERT_THAT(advance_time(5s), SizeIs(1));
  publish(make_parked_view(2));
  ASSERT_THAT(advance_time(5s), IsEmpty());
  publish_heartbeat("connection refused");
  EXPECT_THAT(advance_time(3s), ElementsAre("outage:1 parked:1"));
  publish(make_parked_view(1, 1, {"mail"}));
  EXPECT_THAT(advance_time(3s), ElementsAre("parked:1"));
}

TEST_F(Alerts, AKeyIsReportedOnceForEachEscalation) {
  const ParkedView exhausted = with_status(make_parked_view(1), Status::exhausted);
  ParkedView rejected = with_status(make_parked_view(2), Status::unrecoverable);
  publish(make_parked_view(1), rejected, make_parked_view(3));
  EXPECT_THAT(advance_time(6min), ElementsAre("rejected:1 parked:2"));

  publish(exhausted, with_status(exhausted, Status::exhausted));
  EXPECT_THAT(advance_time(6min), ElementsAre("exhausted:1"));

  // A scan, a retry that fails again, and an operator's mark.
  rejected = with_status(rejected, Status::unrecoverable);
  publish(exhausted, rejected, with_status(make_parked_view(3), Status::unrecoverable, 0s));
  EXPECT_THAT(advance_time(6min), IsEmpty());

  ++rejected.head;
  publish(with_status(rejected, Status::unrecoverable));
  EXPECT_THAT(advance_time(6min), ElementsAre("rejected:1"));
}

TEST_F(Alerts, TheLastResolutionSendsCleared) {
  publish(make_parked_view(1), with_status(make_parked_view(2), Status::exhausted));
  ASSERT_THAT(advance_time(5s), SizeIs(1));
  publish(make_resolution(make_parked_view(1), Outcome::resolved));
  EXPECT_THAT(advance_time(5s), IsEmpty());
  publish(make_resolution(make_parked_view(2), Outcome::skipped));
  EXPECT_THAT(advance_time(20min), ElementsAre("cleared:0"));
}

TEST_F(Alerts, KeysResolvedWithinTheIntervalAreReportedWithCleared) {
  publish(make_parked_view(1));
  ASSERT_THAT(advance_time(5s), SizeIs(1));
  publish(make_parked_view(2), make_resolution(make_parked_view(1), Outcome::resolved),
          make_resolution(make_parked_view(2), Outcome::resolved));
  EXPECT_THAT(advance_time(20min), ElementsAre("parked:1 cleared:0"));
}

TEST_F(Alerts, AShardConditionAndItsRecoveryAreEachReportedOnce) {
  publish_heartbeat("connection refused", "a gap");
  EXPECT_THAT(advance_time(20min), ElementsAre("problem:1 outage:1"));
  EXPECT_EQ(last_alerts[0].reason, "a gap");
  publish_heartbeat({});
  EXPECT_THAT(advance_time(3s), ElementsAre("problem_over:0 outage_over:0"));
  decide([&](Aggregate& aggregate) {
    aggregate.shards().mark_unresponsive(fold.view.get_shard_table().list_shards().at(0).get_id(), fold.now);
  });
  EXPECT_THAT(advance_time(3s), ElementsAre("silent:1"));
  publish_heartbeat({});
  EXPECT_THAT(advance_time(20min), ElementsAre("silent_over:0"));
}

TEST_F(Alerts, AFlappingBreakerSendsTwoMessagesPerIntervalAndThenItsFinalState) {
  std::size_t messages = 0;
  for (int flap = 0; flap < 28; ++flap) {
    publish_heartbeat(flap % 2 == 0 ? std::optional{"down"} : std::nullopt);
    messages += advance_time(10s).size();
  }
  EXPECT_EQ(messages, 2);
  publish_heartbeat("down");
  EXPECT_THAT(advance_time(10min), ElementsAre("outage:1"));
}

TEST_F(Alerts, ARemovedSubscriptionSendsNoRecovery) {
  publish_heartbeat("down");
  ASSERT_THAT(advance_time(5s), SizeIs(1));
  decide([&](Aggregate& aggregate) {
    aggregate.remove_log_key(get_log_key(fold.view.get_shard_table().list_shards().at(0).get_id()));
  });
  EXPECT_THAT(advance_time(10min), IsEmpty());
}

TEST_F(Alerts, ASuccessorNeitherLosesNorRepeats) {
  publish_heartbeat("down");
  publish(make_parked_view(1));
  change_leader();
  webhook_down = true;
  advance_time(5s);
  const auto outgoing = planner.get_state().outgoing;
  publish(make_parked_view(2), make_parked_view(3));
  change_leader();
  advance_time(5s);
  EXPECT_EQ(planner.get_state().outgoing, outgoing);
  webhook_down = false;
  EXPECT_THAT(advance_time(1s), ElementsAre("outage:1 parked:1"));
  change_leader();
  EXPECT_THAT(advance_time(4min), IsEmpty());
  EXPECT_THAT(advance_time(20min), ElementsAre("parked:2"));
}

TEST_F(Alerts, ASuccessorWithAnEarlierClockDoesNotExtendTheInterval) {
  publish(make_parked_view(1));
  advance_time(5s);
  fold.now -= 1h;
  change_leader();
  publish(make_parked_view(2));
  EXPECT_THAT(advance_time(6min), ElementsAre("parked:1"));
}

TEST_F(Alerts, OnlyEnabledKindsAreReported) {
  planner = {{.kinds = {Alert::Kind::exhausted}}, {}, base_time};
  publish_heartbeat("down");
  publish(make_parked_view(1), with_status(make_parked_view(2), Status::exhausted));
  EXPECT_THAT(advance_time(5s), ElementsAre("exhausted:1"));
}

TEST_F(Alerts, AThousandSubscriptionsWithLongTextsFitOneRecordAndAreAllReported) {
  for (int service = 0; service < 1000; ++service) {
    ParkedView view = make_parked_view(1, 1, {std::format("{:064}", service), std::string(64, 'n')});
    view.ref.key = std::string(1024, '\x01');
    view.reason = std::string(4096, '"');
    publish(view);
  }
  webhook_down = true;
  advance_time(3s);
  EXPECT_LT(to_record(Change{Event::alerted, base_time, planner.get_state()}, Topics{{}, "ops"}).value->size(),
            broker::safe_record_bytes);
  webhook_down = false;
  EXPECT_THAT(advance_time(40s), SizeIs(10));
  EXPECT_THAT(planner.get_state().pending_alerts, IsEmpty());
}

}  // namespace
}  // namespace layby::ops
