// One key's failures, waits and rejections must not pause its shard.
#include <vector>

#include <gmock/gmock.h>

#include "subscription/shard/scripted_handler.hpp"

namespace layby::subscription {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

struct KeyIsolation : testing::Test {
  /// Runs for `duration` with a new healthy key every 100 ms, each of which must be handled within that time.
  void run_with_healthy_traffic(Duration duration) {
    for (; duration > 0ms; duration -= 100ms) {
      const std::string key = "healthy-" + std::to_string(healthy_count++);
      harness.produce(key, key);
      harness.run_for(100ms, handler);
      ASSERT_EQ(handler.calls[key], 1) << key;
    }
  }

  void fail_keys(const std::string& prefix, int count, const Verdict& verdict) {
    for (int index = 0; index < count; ++index) handler.failures[prefix + std::to_string(index)] = verdict;
    produce_keys(harness, prefix, count);
  }

  void restart_with(Subscription options) {
    harness.options = std::move(options);
    harness.take_over();
  }

  ShardHarness harness;
  ScriptedHandler handler;
  int healthy_count = 0;
};

TEST_F(KeyIsolation, AWaitParksOnlyItsKeyAndSurvivesARestart) {
  for (const Verdict& verdict : {unavailable("429", 60s), retry("500", 60s)}) {
    const std::string key = verdict.reason + "0";
    const Time due = harness.clock.now() + 60s;
    fail_keys(verdict.reason, 1, verdict);
    run_with_healthy_traffic(1s);
    EXPECT_EQ(harness.get_parked(key).status, Status::scheduled);
    EXPECT_EQ(harness.get_parked(key).next_retry_at, due);
    EXPECT_EQ(harness.shard->get_summary().outage, std::nullopt);

    harness.take_over();
    handler.failures.clear();
    harness.run_for(due - harness.clock.now() - 1ms, handler);
    EXPECT_EQ(handler.calls[key], 1);
    harness.run_for(1ms, handler);
    EXPECT_EQ(handler.handled.back(), key);
  }
}

TEST_F(KeyIsolation, AWaitMayExceedTheMaxBackoff) {
  fail_keys("k", 1, retry("500", 3h));
  harness.run_for(3h - 1ms, handler);
  EXPECT_EQ(handler.calls["k0"], 1);
}

TEST_F(KeyIsolation, ShortWaitsSpendRetriesAtTheRateOfTheSchedule) {
  restart_with({.retries = {.max_retries = 2}});
  fail_keys("k", 1, unavailable("429", 1s));
  run_with_healthy_traffic(10s);
  EXPECT_EQ(handler.calls["k0"], 11);
  EXPECT_EQ(harness.get_parked("k0").retries, 1);
  run_with_healthy_traffic(10s);
  EXPECT_EQ(harness.get_parked("k0").status, Status::exhausted);
}

TEST_F(KeyIsolation, WaitsOfManyKeysBecomeEntriesUnlessTheyAreAnOutage) {
  fail_keys("k", 20, unavailable("429", 60s));
  harness.run_for(1100ms, handler);
  EXPECT_EQ(harness.list_parked().size(), 20U);
  EXPECT_EQ(harness.shard->get_summary().outage, std::nullopt);
}

TEST_F(KeyIsolation, AStopStoresTheWaitsOfAnOutage) {
  fail_keys("k", 1000, unavailable("429", 60s));
  harness.run_for(5s, handler);
  EXPECT_EQ(harness.shard->get_summary().outage, "429");
  EXPECT_EQ(harness.list_parked().size(), 3U);

  harness.shard->stop_calling();
  harness.commit();
  EXPECT_EQ(harness.list_parked().size(), handler.calls.size());
}

TEST_F(KeyIsolation, ResumeEndsEveryWait) {
  fail_keys("k", 1000, unavailable("429", 1h));
  harness.run_for(1min, handler);
  handler.failures.clear();
  harness.send_action(harness.make_subscription_action(Action::Kind::resume));
  harness.run_until_idle(handler);
  EXPECT_EQ(handler.handled.size(), 1000U);
  EXPECT_EQ(harness.shard->get_summary().outage, std::nullopt);
}

TEST_F(KeyIsolation, WaitsEndedByResumeStayEndedAfterARestart) {
  fail_keys("k", 2, unavailable("429", 1h));
  harness.run_for(1s, handler);
  harness.send_action(harness.make_subscription_action(Action::Kind::resume));
  harness.commit();
  harness.take_over();
  handler.failures.erase("k0");
  harness.run_until_idle(handler);
  EXPECT_EQ(handler.handled, Values{"k0"});

  // The wait that k1 got after the resume applies.
  harness.take_over();
  harness.run_for(59min, handler);
  EXPECT_EQ(handler.calls["k1"], 2);
}

TEST_F(KeyIsolation, ARunOfUnavailableKeysDelaysALaterKeyByUnderASecond) {
  for (const Duration idle_time : {0s, 1s, 60s}) {
    for (const Verdict& verdict : {unavailable("503"), unavailable("429", 1h), retry("500")}) {
      const std::string key = "healthy-" + std::to_string(healthy_count++);
      fail_keys(key + "-bad-", 200, verdict);
      harness.run_for(idle_time, handler);
      harness.produce(key, key);
      harness.run_for(999ms, handler);
      EXPECT_EQ(handler.calls[key], 1) << verdict.reason << " " << idle_time.count();
    }
  }
}

TEST_F(KeyIsolation, AHealthyKeyWithinAShortRunOfFailingOnesIsFound) {
  fail_keys("before", 100, unavailable("503"));
  harness.produce("healthy", "healthy");
  fail_keys("after", 100, unavailable("503"));
  harness.run_for(100ms, handler);
  EXPECT_EQ(handler.handled, Values{"healthy"});
}

TEST_F(KeyIsolation, AHealthyKeyWithinALongRunOfFailingOnesIsFoundByItsNextRecord) {
  fail_keys("before", 500, unavailable("503"));
  harness.produce("healthy", "first");
  fail_keys("after", 500, unavailable("503"));
  harness.run_for(5s, handler);
  harness.produce("healthy", "second");
  harness.run_for(999ms, handler);
  EXPECT_EQ(handler.calls["first"], 1);
}

TEST_F(KeyIsolation, ASingleSuccessInAnOutageDoesNotParkTheWaitingKeys) {
  fail_keys("k", 5000, retry("502"));
  harness.run_for(10s, handler);
  harness.produce("stray", "stray");
  harness.run_for(10s, handler);
  EXPECT_EQ(handler.handled, Values{"stray"});
  EXPECT_EQ(harness.shard->get_summary().outage, "502");
  EXPECT_LT(harness.list_parked().size(), 20U);
}

TEST_F(KeyIsolation, SuccessesThatWereInFlightWhenAnOutageBeganParkNothing) {
  produce_keys(harness, "early", 5);
  std::vector<Call> early_calls;
  while (const auto call = harness.start_next_call()) early_calls.push_back(*call);
  fail_keys("k", 20, unavailable("503"));
  for (const Call& call : early_calls) {
    harness.run_for(200ms, handler);
    harness.finish_call(call, ok());
  }
  harness.run_for(1s, handler);
  EXPECT_TRUE(harness.list_parked().empty());
}

TEST_F(KeyIsolation, ANewKeyIsProbedWhileEarlierProbesHang) {
  produce_keys(harness, "k", 60);
  for (int second = 0; second < 90; ++second) {
    while (harness.start_next_call()) {
    }
    harness.advance_time(1s);
    if (second == 40) produce_keys(harness, "later", 2);
  }
  ASSERT_TRUE(harness.shard->get_summary().outage);
  harness.produce("healthy", "healthy");
  harness.run_for(1s, handler);
  EXPECT_EQ(handler.calls["healthy"], 1);
}

TEST_F(KeyIsolation, TheNextOwnerDoesNotRetryAKeyWhoseTimedOutCallMayStillBeRunning) {
  harness.produce("k", "k");
  ASSERT_TRUE(harness.start_next_call());
  harness.run_for(31s, handler);
  harness.shard->stop_calling();
  harness.commit();
  harness.take_over();
  harness.run_for(4min, handler);
  EXPECT_EQ(handler.handled, Values{});
  harness.run_for(1min, handler);
  EXPECT_EQ(handler.handled, Values{"k"});
}

TEST_F(KeyIsolation, AKeyThatIsAlwaysUnavailableAmongHealthyOnesIsExhausted) {
  restart_with({.retries = {.max_retries = 2}});
  fail_keys("k", 1, unavailable("503"));
  run_with_healthy_traffic(16s);
  EXPECT_EQ(harness.get_parked("k0").status, Status::exhausted);
  EXPECT_EQ(handler.calls["k0"], 3 + 2);
}

TEST_F(KeyIsolation, AKeyThatIsAlwaysUnreachableDoesNotKeepPausingTheOthers) {
  fail_keys("k", 1, unreachable("refused"));
  run_with_healthy_traffic(2s);
  for (int step = 0; step < 100; ++step) {
    run_with_healthy_traffic(100ms);
    ASSERT_EQ(harness.shard->get_summary().outage, std::nullopt);
  }
  EXPECT_TRUE(harness.list_parked().empty());
}

TEST_F(KeyIsolation, ARecordThatKeepsCrashingTheHandlerIsReadyForEachFirstProbe) {
  harness.produce("killer", "killer");
  for (int crash_count = 0; crash_count < 8; ++crash_count) {
    const auto call = harness.start_next_call();
    ASSERT_TRUE(call) << crash_count;
    harness.finish_call(*call, interrupted("reset"));
    harness.shard->probe_handler_now();
    harness.advance_time(1ms);
  }
}

TEST_F(KeyIsolation, AnOutageAtLowTrafficIsReportedAndParksNothing) {
  run_with_healthy_traffic(100ms);
  fail_keys("k", 10, unavailable("503"));
  harness.run_for(5s, handler);
  EXPECT_EQ(harness.shard->get_summary().outage, "503");
  harness.run_for(1min, handler);
  EXPECT_TRUE(harness.list_parked().empty());
}

TEST_F(KeyIsolation, ARejectionEndsAnOutage) {
  for (const Verdict& verdict : {unavailable("503"), unreachable("refused")}) {
    const std::size_t parked_before = harness.list_parked().size();
    produce_keys(harness, verdict.reason, 200);
    handler.outage = verdict;
    harness.run_for(8s, handler);
    handler.outage = reject("422");
    harness.run_for(15s, handler);
    EXPECT_EQ(harness.list_parked().size(), parked_before + 200);
    EXPECT_EQ(harness.shard->get_summary().outage, std::nullopt);
  }
}

TEST_F(KeyIsolation, IntakePausesWhileEveryRecordIsRejectedUntilResume) {
  produce_keys(harness, "k", 2000);
  handler.outage = Verdict{.kind = Verdict::Kind::reject, .reason = "HTTP 307", .detail = "payload", .hint = "a slash"};
  harness.run_for(10min, handler);
  EXPECT_EQ(harness.list_parked().size(), 500U);
  EXPECT_THAT(harness.shard->get_summary().problem.value_or(""),
              AllOf(HasSubstr("HTTP 307"), HasSubstr("a slash"), Not(HasSubstr("payload"))));
  EXPECT_FALSE(harness.shard->is_idle());

  harness.send_action(harness.make_subscription_action(Action::Kind::resume));
  harness.run_until_idle(handler);
  EXPECT_EQ(harness.list_parked().size(), 2000U);
  EXPECT_EQ(harness.shard->get_summary().problem, std::nullopt);
}

/// Produces `record_count` records, round robin over `key_count` keys. Every value is "bad".
void produce_bad_records(ShardHarness& harness, int key_count, int record_count) {
  for (int index = 0; index < record_count; ++index) harness.produce("k" + std::to_string(index % key_count), "bad");
}

TEST_F(KeyIsolation, IntakePausesWhenAllOfAFewKeysAreRejected) {
  handler.outage = reject("HTTP 307");
  produce_bad_records(harness, 20, 5000);
  harness.run_for(1min, handler);
  EXPECT_EQ(harness.held.size(), 500U);
  EXPECT_THAT(harness.shard->get_summary().problem.value_or(""), HasSubstr("HTTP 307"));
  EXPECT_FALSE(harness.shard->is_idle());

  // The new owner has rejected nothing, since every key is parked.
  harness.take_over();
  harness.run_for(1min, handler);
  EXPECT_EQ(harness.held.size(), 1000U);
  EXPECT_THAT(harness.shard->get_summary().problem.value_or(""), HasSubstr("intake is paused"));

  harness.send_action(harness.make_subscription_action(Action::Kind::resume));
  harness.run_for(1s, handler);
  EXPECT_EQ(harness.held.size(), 5000U);
  EXPECT_EQ(harness.shard->get_summary().problem, std::nullopt);
}

TEST_F(KeyIsolation, RecordsReadAheadOfSlowRejectsStayOutOfTheLedger) {
  produce_bad_records(harness, 20, 5000);
  std::vector<Call> calls;
  while (auto call = harness.start_next_call()) calls.push_back(*call);
  for (const Call& call : calls) harness.finish_call(call, reject("HTTP 307"));
  handler.outage = reject("HTTP 307");
  harness.run_for(1min, handler);
  EXPECT_LE(harness.held.size(), 500U);
  EXPECT_THAT(harness.shard->get_summary().problem.value_or(""), HasSubstr("HTTP 307"));
}

TEST_F(KeyIsolation, AHealthyKeyBehindTheBacklogOfAFewRejectedKeysIsHandled) {
  handler.failures["bad"] = reject("bad");
  produce_bad_records(harness, 3, 5000);
  produce_keys(harness, "healthy", 5);
  harness.run_for(100ms, handler);
  EXPECT_EQ(handler.handled.size(), 5U);
  EXPECT_EQ(harness.held.size(), 5000U);
  EXPECT_EQ(harness.shard->get_summary().problem, std::nullopt);
}

TEST_F(KeyIsolation, OneRejectedKeyDoesNotPauseIntake) {
  handler.outage = reject("bad");
  produce_bad_records(harness, 1, 2000);
  harness.run_for(1s, handler);
  EXPECT_EQ(harness.held.size(), 2000U);
  EXPECT_EQ(harness.shard->get_summary().problem, std::nullopt);
}

TEST_F(KeyIsolation, ProbesFindHealthyRecordsBehindRejectedOnes) {
  fail_keys("k", 3000, reject("bad"));
  produce_keys(harness, "healthy", 5);
  harness.run_for(3s, handler);
  EXPECT_EQ(handler.handled.size(), 5U);
  EXPECT_EQ(harness.list_parked().size(), 3000U);
  EXPECT_EQ(harness.shard->get_summary().problem, std::nullopt);
}

TEST_F(KeyIsolation, ARetryWaitsForItsShareOfTheCalls) {
  fail_keys("k", 1, retry("500"));
  harness.run_for(1s, handler);
  harness.advance_time(1min);
  const auto take_call = [&](const CallAllowance& allowance) {
    std::optional<Call> call;
    while (harness.shard->start_next_call(call, allowance) == Shard::Step::made_progress) {
    }
    return call ? std::string{call->delivery.value()} : "none";
  };
  EXPECT_EQ(take_call({.scheduled_retry = false}), "none");
  EXPECT_EQ(take_call({}), "k0");
}

TEST_F(KeyIsolation, AnEntryKeepsItsCauseApartFromItsDetail) {
  fail_keys("k", 1, {.kind = Verdict::Kind::reject, .reason = "HTTP 422", .detail = "a@b.c", .named_cause = false});
  harness.run_until_idle(handler);
  harness.take_over();
  EXPECT_EQ(harness.get_parked("k0").reason, "HTTP 422: a@b.c");
  EXPECT_EQ(harness.get_parked("k0").cause, Cause{"HTTP 422"});

  handler.failures["k0"] = reject("no such customer");
  const auto answer =
      harness.execute_action(ShardHarness::make_action(Action::Kind::retry, harness.get_parked("k0")), handler);
  EXPECT_EQ(answer->cause, (Cause{"no such customer", true}));
  EXPECT_EQ(harness.get_parked("k0").cause, answer->cause);
  EXPECT_EQ(harness.get_parked("k0").first_cause, Cause{"HTTP 422"});
}

TEST_F(KeyIsolation, TheLateResultOfATimedOutCallCanChooseTheWait) {
  restart_with({.timeout = 1s});
  harness.produce("k", "k");
  const auto call = harness.start_next_call();
  harness.run_for(3s, handler);
  harness.finish_call(*call, unavailable("429", 1h));
  harness.run_until_idle(handler);
  EXPECT_EQ(harness.get_parked("k").next_retry_at, harness.clock.now() + 1h);
  EXPECT_EQ(harness.get_parked("k").retries, 0);
}

}  // namespace
}  // namespace layby::subscription
