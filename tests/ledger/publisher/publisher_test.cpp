#include <future>

#include "fixture.hpp"

namespace layby::test {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST_F(PublisherTest, NotifierPublishesTheCurrentStateOfAnEntry) {
  ledger.put(make_entry("a", "latest"));
  make_publisher().notifier()(make_subscription(), make_ref("a"));
  ASSERT_TRUE(wait_for_message("parked a"));
  EXPECT_EQ(std::get<ParkedView>(take_messages().at(0).body), make_entry("a", "latest"));
}

TEST_F(PublisherTest, ParkedAndResolvedPublishAtOnceAsTheSystemOperator) {
  EXPECT_TRUE(make_publisher().parked(make_entry("a")));
  EXPECT_TRUE(publisher->resolved(make_subscription(), make_ref("a"), Outcome::skipped));
  EXPECT_TRUE(publisher->resolved(make_subscription(), make_ref("b"), Outcome::retried, Time{3ms}));
  const auto messages = take_messages();
  ASSERT_EQ(messages.size(), 3);
  for (const OpsMessage& message : messages) EXPECT_EQ(message.by, "system:ledger");
  EXPECT_EQ(std::get<Resolution>(messages[1].body),
            (Resolution{make_subscription(), make_ref("a"), Outcome::skipped, Time{7ms}, clock->now(), "boom"}));
  EXPECT_EQ(std::get<Resolution>(messages[2].body).failed_at, Time{3ms});
}

TEST_F(PublisherTest, EveryScanPublishesWhatThisNodeOwns) {
  ledger.put(make_entry("a"));
  ledger.put(make_entry("b"));
  ledger.hand_over("b");
  EXPECT_TRUE(make_publisher().scan());
  EXPECT_TRUE(publisher->scan());
  EXPECT_THAT(take_formatted(), ElementsAre("parked a", "parked a"));
}

TEST_F(PublisherTest, AnEntryThatLeftTheLedgerIsResolvedOnce) {
  make_publisher().parked(make_entry("a"));
  publisher->scan();
  publisher->scan();
  EXPECT_THAT(take_formatted(), ElementsAre("parked a", "resolved a"));
}

TEST_F(PublisherTest, AnEntryThatLeftToAnotherOwnerIsNotResolved) {
  make_publisher().parked(make_entry("a"));
  ledger.hand_over("a");
  publisher->scan();
  EXPECT_THAT(take_formatted(), ElementsAre("parked a"));
}

TEST_F(PublisherTest, ALostRecordIsPublishedByTheNextScan) {
  ledger.put(make_entry("a"));
  broker_down = true;
  EXPECT_FALSE(make_publisher().parked(make_entry("a")));
  broker_down = false;
  EXPECT_TRUE(publisher->scan());
  EXPECT_EQ(take_messages(), failed_batch);
}

TEST_F(PublisherTest, OneEntrysFailureDoesNotStopTheOthers) {
  for (const char* key : {"a", "bad 1", "bad 2", "c", "unreadable", "z"}) ledger.put(make_entry(key));
  EXPECT_FALSE(make_publisher().scan());
  EXPECT_THAT(take_formatted(), ElementsAre("parked a", "parked c", "parked z"));
  EXPECT_THAT(log_lines, Contains(HasSubstr("not this one")));
  EXPECT_THAT(log_lines, Contains(HasSubstr("the disk failed")));
}

TEST_F(PublisherTest, UndeliveredResolutionIsResentUnchangedAfterAHandover) {
  broker_down = true;
  EXPECT_FALSE(make_publisher().resolved(make_subscription(), make_ref("a"), Outcome::skipped));
  const auto first_attempt = failed_batch;
  ledger.hand_over("a");
  clock->advance(1h);
  EXPECT_FALSE(publisher->scan());
  EXPECT_EQ(failed_batch, first_attempt);
  broker_down = false;
  publisher->scan();
  publisher->scan();
  EXPECT_EQ(take_messages(), first_attempt);
}

TEST_F(PublisherTest, UndeliveredResolutionIsDiscardedWhenItsKeyIsPublishedAgain) {
  broker_down = true;
  make_publisher().resolved(make_subscription(), make_ref("a"), Outcome::skipped);
  broker_down = false;
  ledger.put(make_entry("a"));
  publisher->parked(make_entry("a"));
  publisher->scan();
  EXPECT_THAT(take_formatted(), ElementsAre("parked a", "parked a"));
}

TEST_F(PublisherTest, UndeliveredResolutionsAreBounded) {
  options.max_resolutions = 1;
  broker_down = true;
  make_publisher().resolved(make_subscription(), make_ref("a"), Outcome::skipped);
  publisher->resolved(make_subscription(), make_ref("b"), Outcome::skipped);
  broker_down = false;
  publisher->scan();
  EXPECT_THAT(take_formatted(), ElementsAre("skipped a"));
  EXPECT_THAT(log_lines, Contains(HasSubstr("dropped 1")));
}

TEST_F(PublisherTest, RequestIdIsStableForARepeatAndNewForRecurringContent) {
  make_publisher().parked(make_entry("a"));
  clock->advance(1s);
  publisher->parked(make_entry("a"));
  clock->advance(-1s);
  publisher->parked(make_entry("a", "other"));
  publisher->parked(make_entry("a"));
  publisher->parked(make_entry("b"));
  make_publisher().parked(make_entry("a"));
  std::vector<std::string> ids;
  for (const OpsMessage& message : take_messages()) ids.push_back(message.request_id);
  EXPECT_EQ(ids.at(0), ids.at(1));
  EXPECT_EQ(ids.at(0), ids.at(5));
  EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), 4);
}

TEST_F(PublisherTest, WithoutListParkedARestartLeavesTheEntryUntilAnActionIsAnsweredNotParked) {
  make_publisher().parked(make_entry("a"));
  broker_down = true;
  publisher->resolved(make_subscription(), make_ref("b"), Outcome::skipped);
  broker_down = false;
  make_publisher().scan();
  EXPECT_THAT(take_formatted(), ElementsAre("parked a"));
  EXPECT_EQ(publisher->act({.subscription = make_subscription(), .ref = make_ref("a")}).result,
            Answer::Result::not_parked);
  EXPECT_THAT(take_formatted(), ElementsAre("not_parked a", "answer"));
}

TEST_F(PublisherTest, ActionPublishesItsOutcome) {
  for (const char* key : {"a", "b", "c"}) ledger.put(make_entry(key));
  ledger.hand_over("d");
  make_publisher().act({.kind = Action::Kind::retry, .subscription = make_subscription(), .ref = make_ref("a")});
  publisher->act({.kind = Action::Kind::skip_all, .subscription = make_subscription(), .ref = make_ref("b")});
  publisher->act({.kind = Action::Kind::mark_unrecoverable, .subscription = make_subscription(), .ref = make_ref("c")});
  publisher->act({.kind = Action::Kind::retry, .subscription = make_subscription(), .ref = make_ref("d")});
  EXPECT_THAT(take_formatted(),
              ElementsAre("retried a", "answer", "skipped b", "answer", "parked c", "answer", "answer"));
}

TEST_F(PublisherTest, AnActionResolvesOnlyTheParkingThatItWasOn) {
  ParkedView again = make_entry("a");
  again.failed_at = Time{9ms};
  ledger.put(make_entry("a"));
  ledger.after_act = [&] {
    ledger.put(again);
    publisher->parked(again);
  };
  make_publisher().act({.subscription = make_subscription(), .ref = make_ref("a")});
  EXPECT_EQ(std::get<Resolution>(take_messages().at(1).body).failed_at, Time{7ms});

  publisher->resolved(make_subscription(), make_ref("a"), Outcome::skipped, Time{7ms});
  ledger.remove("a");
  publisher->scan();
  EXPECT_EQ(std::get<Resolution>(take_messages().at(1).body).failed_at, again.failed_at);
}

TEST_F(PublisherTest, AnEntryThatIsHandedOverDuringAnActionIsNotResolved) {
  ledger.after_act = [&] { ledger.hand_over("a"); };
  EXPECT_EQ(make_publisher().act({.subscription = make_subscription(), .ref = make_ref("a")}).result,
            Answer::Result::refused);
  EXPECT_THAT(take_formatted(), ElementsAre("answer"));
}

TEST_F(PublisherTest, ScansSkipAnEntryDuringAnAction) {
  ledger.put(make_entry("a"));
  make_publisher().scan();
  const int result = publisher->acting(make_subscription(), make_ref("a"), [&] {
    publisher->scan();
    publisher->acting(make_subscription(), make_ref("a"), [&] { ledger.remove("a"); });
    publisher->notifier()(make_subscription(), make_ref("a"));
    publisher->scan();
    publisher->resolved(make_subscription(), make_ref("a"), Outcome::retried);
    return 42;
  });
  publisher->scan();
  EXPECT_EQ(result, 42);
  EXPECT_THAT(take_formatted(), ElementsAre("parked a", "retried a"));
}

TEST_F(PublisherTest, ActionThatThrowsReleasesItsReservation) {
  make_publisher().parked(make_entry("a"));
  EXPECT_THROW(publisher->acting(make_subscription(), make_ref("a"), [] { throw Error("no"); }), Error);
  publisher->scan();
  EXPECT_THAT(take_formatted(), ElementsAre("parked a", "resolved a"));
}

TEST_F(PublisherTest, ScanDoesNotRepublishAnEntryThatWasResolvedDuringIt) {
  options.patience = 1ms;
  for (int i = 0; i < 1000; ++i) ledger.put(make_entry(std::to_string(i)));
  ledger.put(make_entry("last"));
  ledger.set_summary({});
  send_blocked = true;
  make_publisher().start();
  ASSERT_TRUE(wait_until([&] { return send_count == 1; }));
  ledger.remove("last");
  publisher->resolved(make_subscription(), make_ref("last"), Outcome::skipped);
  unblock_sends();
  ASSERT_TRUE(wait_for_message("summary", 2));
  EXPECT_EQ(count_received("skipped last"), 1);
  EXPECT_EQ(count_received("parked last"), 0);
}

TEST_F(PublisherTest, TheLoopScansNowAndEveryIntervalUntilStopped) {
  options.interval = 1ms;
  ledger.put(make_entry("a"));
  make_publisher().start();
  EXPECT_TRUE(wait_for_message("parked a", 3));
  publisher->stop();
  const int scan_count = ledger.scan_count;
  std::this_thread::sleep_for(20ms);
  EXPECT_EQ(ledger.scan_count, scan_count);
}

TEST_F(PublisherTest, StopWaitsForAScanThatIsRunning) {
  for (int i = 0; i < 1500; ++i) ledger.put(make_entry(std::to_string(i)));
  send_blocked = true;
  make_publisher().start();
  ASSERT_TRUE(wait_until([&] { return send_count == 1; }));
  const auto stopped = std::async(std::launch::async, [&] { publisher->stop(); });
  EXPECT_EQ(stopped.wait_for(20ms), std::future_status::timeout);
  unblock_sends();
  stopped.wait();
  EXPECT_EQ(take_messages().size(), 1500);
}

TEST_F(PublisherTest, IsAlwaysOpenWithoutAnAvailabilityCheck) { EXPECT_TRUE(make_publisher().open()); }

TEST_F(PublisherTest, NothingIsSentWhileOpsIsUnavailableAndEverythingOnceItIs) {
  const auto wait_for_polls = [&] {
    return wait_until([&, before = availability_poll_count.load()] { return availability_poll_count > before + 3; });
  };
  ledger.put(make_entry("a"));
  make_publisher(true).start();
  publisher->notifier()(make_subscription(), make_ref("a"));
  EXPECT_FALSE(publisher->parked(make_entry("a")));
  EXPECT_FALSE(publisher->resolved(make_subscription(), make_ref("b"), Outcome::skipped));
  EXPECT_FALSE(publisher->scan());
  ASSERT_TRUE(wait_for_polls());
  EXPECT_FALSE(publisher->open());
  EXPECT_EQ(send_count, 0);

  available = true;
  ASSERT_TRUE(wait_for_message("parked a") && wait_for_polls());
  EXPECT_TRUE(publisher->open());
  EXPECT_THAT(take_formatted(), ElementsAre("skipped b", "parked a"));

  available = false;
  ASSERT_TRUE(wait_for_polls());
  EXPECT_FALSE(publisher->open());
  publisher.reset();
  EXPECT_THAT(log_lines,
              ElementsAre(HasSubstr("not available"), HasSubstr("is available"), HasSubstr("not available")));
}

TEST_F(PublisherTest, RejectsInvalidOptions) {
  EXPECT_THROW(LedgerPublisher(ledger, {}), ConfigError);
  options.interval = 0ms;
  EXPECT_THROW(make_publisher(), ConfigError);
}

// A ledger with an outbox, as a node has.

TEST_F(PublisherTest, TheNotifierNeverWaitsAndCoalesces) {
  ledger.put(make_stamped_entry("a"));
  send_blocked = true;
  const ParkedNotifier notify = make_outbox_publisher().notifier();
  notify(make_subscription(), make_ref("a"));
  ASSERT_TRUE(wait_until([&] { return send_count == 1; }));
  for (int i = 0; i < 1000; ++i) notify(make_subscription(), make_ref("a"));
  unblock_sends();
  EXPECT_TRUE(publisher->flush());
  publisher.reset();
  notify(make_subscription(), make_ref("a"));
  EXPECT_THAT(take_formatted(), ElementsAre("parked a", "parked a"));
}

TEST_F(PublisherTest, TooManyChangesTurnIntoAScanThatSendsInBatches) {
  options.max_changes = 10;
  send_blocked = true;
  const ParkedNotifier notify = make_outbox_publisher().notifier();
  for (int i = 0; i < 5000; ++i) {
    ledger.put(make_stamped_entry(std::to_string(i)));
    notify(make_subscription(), make_ref(std::to_string(i)));
  }
  unblock_sends();
  EXPECT_TRUE(publisher->flush());
  const auto all = take_formatted();
  EXPECT_EQ(std::set(all.begin(), all.end()).size(), 5000);
  EXPECT_LE(send_count, 7);
}

TEST_F(PublisherTest, StampedEntryIsNotCachedAndItsRequestIdFollowsItsStamp) {
  make_outbox_publisher().parked(make_stamped_entry("a"));
  clock->advance(1h);
  make_outbox_publisher().parked(make_stamped_entry("a"));
  publisher->parked(make_stamped_entry("a", 2));
  publisher->notifier()(make_subscription(), make_ref("a"));
  publisher->scan();
  const auto messages = take_messages();
  ASSERT_EQ(messages.size(), 3);
  EXPECT_EQ(messages[0].request_id, messages[1].request_id);
  EXPECT_NE(messages[0].request_id, messages[2].request_id);
}

TEST_F(PublisherTest, TheOutboxIsEmptiedOnlyByDeliveryAndSummariesFollow) {
  for (std::uint64_t i = 0; i < 2500; ++i) ledger.add_to_outbox({{.number = i}, {.body = Answer{}}});
  ledger.add_to_outbox({{.shard = -1}, {.body = Resolution{.ref = make_ref("bad")}}});
  ledger.set_summary({.entries = 1});
  make_outbox_publisher().notify_outbox_changed();
  ASSERT_TRUE(wait_for_message("summary"));
  EXPECT_EQ(count_received("answer"), 2500);
  EXPECT_EQ(ledger.list_undelivered(10).size(), 1);
  EXPECT_EQ(std::get<ShardSummary>(take_messages().back().body), (ShardSummary{.entries = 1, .interval = 1h}));
}

TEST_F(PublisherTest, ARequestedScanRunsAtOnceAndEndsWithTheSummaries) {
  ledger.set_summary({});
  make_outbox_publisher().start();
  ASSERT_TRUE(wait_for_message("summary"));
  ledger.put(make_stamped_entry("a"));
  publisher->request_scan();
  ASSERT_TRUE(wait_for_message("summary", 2));
  EXPECT_THAT(take_formatted(), ElementsAre("summary", "parked a", "summary"));
}

TEST_F(PublisherTest, LargeLagChangeIsPublishedBeforeTheNextHeartbeat) {
  ledger.set_summary({.lag = 80'000});
  make_outbox_publisher().start();
  ASSERT_TRUE(wait_for_message("summary"));
  ledger.set_summary({.lag = 79'000});
  ASSERT_TRUE(
      wait_until([&, before = ledger.summary_read_count.load()] { return ledger.summary_read_count > before; }));
  ledger.set_summary({});
  ASSERT_TRUE(wait_for_message("summary", 2));
  EXPECT_EQ(std::get<ShardSummary>(take_messages().at(1).body).lag, 0);
  EXPECT_EQ(ledger.scan_count, 1);
}

TEST_F(PublisherTest, RequestsAndHeartbeatsHavePriorityOverAPeriodicScan) {
  options.interval = 1ms;
  options.scan_rate = 20;
  for (int i = 0; i < 10'000; ++i) ledger.put(make_stamped_entry(std::to_string(i)));
  // Its rejection makes the periodic scans resend the entries.
  ledger.put(make_stamped_entry("bad"));
  ledger.set_summary({});
  make_outbox_publisher().start();
  ASSERT_TRUE(wait_until([&] { return ledger.scan_count == 2; }));
  take_messages();
  ledger.put(make_stamped_entry("new"));
  publisher->notifier()(make_subscription(), make_ref("new"));
  EXPECT_TRUE(wait_for_message("parked new") && wait_for_message("summary", 2));
  EXPECT_TRUE(publisher->flush());
  publisher->stop();
  EXPECT_EQ(count_received("parked 9999"), 0);
}

TEST_F(PublisherTest, PeriodicScanResendsEntriesOnlyAfterAFailure) {
  options.interval = 1ms;
  ledger.put(make_stamped_entry("a"));
  ledger.set_summary({});
  make_outbox_publisher().start();
  ASSERT_TRUE(wait_for_message("summary", 5));
  EXPECT_EQ(count_received("parked a"), 1);

  EXPECT_FALSE(publisher->parked(make_stamped_entry("bad")));
  ASSERT_TRUE(wait_for_message("parked a", 2));
  ASSERT_TRUE(wait_for_message("summary", count_received("summary") + 5));
  EXPECT_EQ(count_received("parked a"), 2);
}

TEST_F(PublisherTest, BrokerOutageCausesOneSendPerAttempt) {
  for (int i = 0; i < 3000; ++i) ledger.put(make_stamped_entry(std::to_string(i)));
  ledger.set_summary({});
  broker_down = true;
  EXPECT_FALSE(make_outbox_publisher().scan());
  EXPECT_FALSE(publisher->flush());
  EXPECT_EQ(send_count, 2);
  EXPECT_THAT(log_lines, ElementsAre(HasSubstr("the broker is down")));
}

TEST_F(PublisherTest, HungBrokerBlocksNeitherFlushNorStop) {
  options.patience = 10ms;
  ledger.put(make_stamped_entry("a"));
  send_blocked = true;
  make_outbox_publisher().start();
  EXPECT_FALSE(publisher->flush());
  publisher->stop();
  EXPECT_THAT(take_formatted(), IsEmpty());
}

TEST_F(PublisherTest, AfterAnOutageTheLoopSendsWhatFailedWithoutAScan) {
  make_outbox_publisher().start();
  ASSERT_TRUE(publisher->flush());
  broker_down = true;
  ledger.put(make_stamped_entry("a"));
  ledger.add_to_outbox({.message = {.body = Answer{}}});
  publisher->notifier()(make_subscription(), make_ref("a"));
  publisher->notify_outbox_changed();
  ASSERT_TRUE(wait_until([&] { return send_count >= 2; }));
  broker_down = false;
  EXPECT_TRUE(wait_for_message("parked a") && wait_for_message("answer"));
  EXPECT_EQ(ledger.scan_count, 1);
}

}  // namespace
}  // namespace layby::test
