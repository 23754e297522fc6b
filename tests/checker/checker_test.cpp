// Each test introduces one violation into a valid history.

#include "checker/checker.hpp"

#include <gmock/gmock.h>

#include "ledger/messages.hpp"

namespace layby::checker {
namespace {

using namespace std::chrono_literals;
using ledger::SequenceNumber;
using testing::Contains;
using testing::IsEmpty;
using Kind = Verdict::Kind;

constexpr Term first{10};
constexpr Term second{20};

Instant at_second(int seconds) { return Instant{std::chrono::seconds{seconds}}; }

/// The offsets 0, 1 and 2 have the key "a", 3 has "b", and 4 has "c". In the first term 0 parks, and 3 succeeds. In the
/// second an operator skips 0, the key drains, and 4 stays parked.
class Checker : public testing::Test {
 protected:
  Checker() {
    StoredData& stored = history.stored;
    for (Offset offset = 0; const char* key : {"a", "a", "a", "b", "c"}) {
      stored.sources.push_back({make_position(offset), key, static_cast<std::uint64_t>(offset), Time{}});
      ++offset;
    }
    for (const Offset offset : {0, 1, 2})
      held()[{SequenceNumber{1}, static_cast<std::uint64_t>(offset)}] = make_held_copy(offset, true);
    held()[{SequenceNumber{2}, 0}] = make_held_copy(4, false);
    stored.archive = {{make_position(0), 0, get_entry_id("a", 1), 0, "skip-1", "operator"}};
    stored.emitted = {{make_position(3), first}, {make_position(1), second}, {make_position(2), second}};
    history.calls = {make_call(0, first, 1, Kind::reject), make_call(3, first, 1), make_call(1, second, 20),
                     make_call(2, second, 22), make_call(4, second, 3, Kind::reject)};
    history.actions = {
        {"skip-1", Action::Kind::skip, get_entry_id("a", 1), 0, 3, at_second(10), Answer::Result::done, at_second(12)}};
    history.ops = {{"ops-1",
                    true,
                    "running",
                    {{get_entry_id("a", 1), {"SKIPPED"}}, {get_entry_id("c", 2), {"unrecoverable", 0, 1, 0, "no"}}}}};

    write("manifest", ledger::encode(ledger::Manifest{"uuid", 1}));
    commit({}, 0);
    write("entry/1", ledger::encode(make_entry("a", {first, 1}, 0, 3)));
    commit({first, 1}, 4);
    write("entry/2", ledger::encode(make_entry("c", {second, 2}, 0, 1)));
    commit({second, 2}, 5);
    write("entry/1", ledger::encode(make_entry("a", {second, 3}, 1, 3, {"skip-1"})));
    publish_skip_answer();
    commit({second, 3}, 5);
    write("entry/1", std::nullopt);
    publish(Resolution{history.subscription, make_ref("a", 1), Outcome::skipped});
    commit({second, 4}, 5);
  }

  static SourcePosition make_position(Offset offset) { return {0, 0, offset}; }
  static HeldCopy make_held_copy(Offset offset, bool deleted) {
    return {make_position(offset), static_cast<std::uint64_t>(offset), deleted};
  }
  static AggregateRef make_ref(const char* key, std::uint64_t number) {
    return {"orders", key, Parking{"uuid", 0, number}};
  }
  [[nodiscard]] std::string get_entry_id(const char* key, std::uint64_t number) const {
    return parked_id(history.subscription, make_ref(key, number));
  }
  static Call make_call(Offset offset, Term term, int began, Kind verdict = Kind::ok) {
    return {make_position(offset), static_cast<int>(term.value), term, at_second(began), at_second(began + 1), verdict};
  }
  static ledger::Entry make_entry(const char* key, Stamp stamp, std::uint64_t head, std::uint64_t tail,
                                  std::vector<std::string> actions = {}) {
    return {.stamp = stamp,
            .topic = "orders",
            .key = key,
            .head = head,
            .tail = tail,
            .status = Status::unrecoverable,
            .first_reason = "no",
            .recent_action_ids = std::move(actions)};
  }

  std::vector<LedgerWrite>& log() { return history.stored.ledger[0]; }
  std::map<ledger::HeldRecordId, HeldCopy>& held() { return history.stored.held[0]; }
  void write(std::string key, std::optional<std::string> value) {
    log().push_back({std::ssize(log()), std::move(key), std::move(value)});
  }
  void commit(Stamp stamp, Offset next, std::vector<ledger::PendingKeyOffset> marks = {}) {
    write("checkpoint",
          ledger::encode(ledger::Checkpoint{.stamp = stamp, .positions = {{"orders", 0, next, std::move(marks)}}}));
  }
  void publish(decltype(OpsMessage::body) body) {
    write("outbox/" + std::to_string(log().size()), ledger::encode(ledger::make_system_message(std::move(body))));
  }
  void publish_skip_answer() { publish(Answer{"skip-1", history.subscription, 0, make_ref("a", 1)}); }
  void produce(const char* key) { history.stored.sources.push_back({make_position(5), key, 5, Time{}}); }

  std::vector<std::string_view> get_violated_rules() {
    std::vector<std::string_view> names;
    for (const auto& [rule, violations] : check_history(history).violations) names.push_back(get_rule_name(rule));
    return names;
  }

  History history{.subscription = {"billing"}, .topics = {"orders"}, .output = "receipts"};
};

TEST_F(Checker, PassesAValidHistory) {
  const CheckResult judgement = check_history(history);
  EXPECT_EQ(judgement.format(), "");
  EXPECT_EQ(judgement.counts.at("parkings"), 2);
  EXPECT_EQ(judgement.counts.at("records held at the end"), 1);
}

TEST_F(Checker, PassesWhateverCompactionHasRemoved) {
  std::erase_if(held(), [](const auto& element) { return element.second.deleted; });
  EXPECT_THAT(get_violated_rules(), IsEmpty());
  const std::vector<LedgerWrite> full_log = log();
  for (Offset cleaned = 0; cleaned <= std::ssize(full_log); ++cleaned) {
    log() = full_log;
    std::erase_if(log(), [&](const LedgerWrite& write) {
      return std::ranges::any_of(full_log, [&](const LedgerWrite& later) {
        return later.key == write.key && later.offset > write.offset && later.offset < cleaned;
      });
    });
    EXPECT_THAT(get_violated_rules(), IsEmpty()) << "up to offset " << cleaned;
  }
}

TEST_F(Checker, AllowsADeposedOwnersLateCall) {
  history.calls.push_back(make_call(0, first, 30));
  EXPECT_THAT(get_violated_rules(), IsEmpty());
}

TEST_F(Checker, AllowsARepeatOfACallThatItsOwnerAbandoned) {
  history.calls.emplace_back(make_call(3, first, 1)).abandoned = true;
  EXPECT_THAT(get_violated_rules(), IsEmpty());
}

TEST_F(Checker, FindsARecordThatACheckpointPassed) {
  produce("d");
  commit({second, 5}, 6);
  EXPECT_THAT(get_violated_rules(), Contains("record_lost"));
}

TEST_F(Checker, FindsARecordThatWasHeldOneCommitLate) {
  log()[2].value = ledger::encode(make_entry("a", {first, 1}, 0, 2));
  EXPECT_THAT(get_violated_rules(), Contains("record_lost"));
}

TEST_F(Checker, TakesAMarkedRecordAsStalledAndNotAsLost) {
  produce("d");
  commit({second, 5}, 6, {{5, "d"}});
  EXPECT_THAT(get_violated_rules(), testing::ElementsAre("stalled"));
}

TEST_F(Checker, FindsAMissingHeldCopy) {
  held().rbegin()->second.deleted = true;
  EXPECT_THAT(get_violated_rules(), Contains("copy_damaged"));
}

TEST_F(Checker, FindsAChangedArchivedCopy) {
  history.stored.archive[0].digest = 99;
  EXPECT_THAT(get_violated_rules(), Contains("copy_damaged"));
}

TEST_F(Checker, FindsADeliveryWithOtherBytes) {
  history.calls[1].digest = 3;
  EXPECT_THAT(get_violated_rules(), IsEmpty());
  history.calls[1].digest = 99;
  EXPECT_THAT(get_violated_rules(), Contains("copy_damaged"));
}

TEST_F(Checker, FindsAReplacedRecordThatWasHandledUncorrected) {
  history.stored.archive[0].skipped = false;
  history.calls.emplace_back(make_call(0, second, 15)).digest = 0;
  EXPECT_THAT(get_violated_rules(), Contains("delivered_after_skip"));
}

TEST_F(Checker, FindsAHeldCopyThatWasNotDeleted) {
  held().begin()->second.deleted = false;
  EXPECT_THAT(get_violated_rules(), Contains("copy_left_behind"));
}

TEST_F(Checker, FindsAnOutOfOrderCall) {
  history.calls.push_back(make_call(1, first, 5, Kind::retry));
  EXPECT_THAT(get_violated_rules(), Contains("out_of_order"));
}

TEST_F(Checker, FindsTwoOpenCallsOfOneKey) {
  history.calls.push_back(make_call(4, second, 3, Kind::retry));
  EXPECT_THAT(get_violated_rules(), Contains("calls_overlap"));
}

TEST_F(Checker, FindsARepeatWithinATerm) {
  history.calls.push_back(make_call(3, first, 5));
  EXPECT_THAT(get_violated_rules(), Contains("delivered_again"));
}

TEST_F(Checker, FindsARepeatOfWhatAnEarlierTermCommitted) {
  history.calls.push_back(make_call(3, second, 5));
  EXPECT_THAT(get_violated_rules(), Contains("delivered_again"));
}

TEST_F(Checker, FindsACallAfterASkip) {
  history.calls.push_back(make_call(0, second, 15, Kind::retry));
  EXPECT_THAT(get_violated_rules(), Contains("delivered_after_skip"));
}

TEST_F(Checker, FindsACallForNoRecord) {
  history.calls.push_back(make_call(9, second, 15));
  EXPECT_THAT(get_violated_rules(), Contains("unknown_record"));
}

TEST_F(Checker, FindsAHealthyKeyThatWaitedInAFaultFreePeriod) {
  history.fault_free_periods = {{at_second(0), at_second(60), 5s}};
  EXPECT_THAT(get_violated_rules(), IsEmpty());
  history.calls[1] = make_call(3, first, 6);
  EXPECT_THAT(get_violated_rules(), Contains("healthy_key_waited"));
}

TEST_F(Checker, FindsAParkedRecordThatNeverFailed) {
  history.calls[0].verdict = Kind::ok;
  EXPECT_THAT(get_violated_rules(), Contains("healthy_key_parked"));
  history.calls[0].output_refused = true;
  EXPECT_THAT(get_violated_rules(), IsEmpty());
}

TEST_F(Checker, FindsARefusedOutputWhoseRecordWasCommittedAsFinished) {
  history.calls[1].output_refused = true;
  EXPECT_THAT(get_violated_rules(), testing::IsSupersetOf({"record_lost", "emitted_wrongly"}));
}

TEST_F(Checker, AllowsACallAfterARefusedOutputOnlyInTheSameTerm) {
  history.calls[0].verdict = Kind::ok;
  history.calls[0].output_refused = true;
  history.calls.push_back(make_call(1, first, 5));
  EXPECT_THAT(get_violated_rules(), IsEmpty());
  history.calls.back() = make_call(1, Term{15}, 5);
  EXPECT_THAT(get_violated_rules(), Contains("out_of_order"));
}

/// Record 4 gets a wait of 10 s, which starts at second 2, and is called again at second 3.
class CheckerWithWait : public Checker {
 protected:
  void add_throttled_call(Term term, const char* reason) {
    Call& throttled = history.calls.emplace_back(make_call(4, term, 1, Kind::unavailable));
    throttled.wait = 10s;
    throttled.reason = reason;
  }

  static constexpr const char* committed_reason = "no";
};

TEST_F(CheckerWithWait, FindsACallBeforeTheWaitEnds) {
  add_throttled_call(second, "throttled");
  EXPECT_THAT(get_violated_rules(), testing::ElementsAre("wait_ignored"));
  history.calls[4] = make_call(4, second, 12, Kind::reject);
  EXPECT_THAT(get_violated_rules(), IsEmpty());
}

TEST_F(CheckerWithWait, BindsALaterTermOnlyIfTheWaitWasCommitted) {
  add_throttled_call(first, "throttled");
  EXPECT_THAT(get_violated_rules(), IsEmpty());
  history.calls.back().reason = committed_reason;
  EXPECT_THAT(get_violated_rules(), testing::ElementsAre("wait_ignored"));
  history.clocks_synchronized = false;
  EXPECT_THAT(get_violated_rules(), IsEmpty());
}

TEST_F(CheckerWithWait, AllowsOnlyAConcurrentActionOnTheKeyOrAResumeToEndIt) {
  add_throttled_call(second, "throttled");
  SentAction& action = history.actions.emplace_back(SentAction{"action-2", Action::Kind::retry, get_entry_id("c", 2), 0,
                                                               1, at_second(2), Answer::Result::failed, at_second(5)});
  EXPECT_THAT(get_violated_rules(), IsEmpty());
  action.entry = get_entry_id("a", 1);
  EXPECT_THAT(get_violated_rules(), Contains("wait_ignored"));
  action = {"action-2", Action::Kind::resume, "", 0, 0, at_second(2), Answer::Result::done, at_second(5)};
  EXPECT_THAT(get_violated_rules(), IsEmpty());
  action.first_sent = at_second(4);
  EXPECT_THAT(get_violated_rules(), Contains("wait_ignored"));
}

TEST_F(CheckerWithWait, FindsAWaitThatNoEntryShows) {
  history.fault_free_periods = {{at_second(0), at_second(60), 30s}};
  history.calls[4] = make_call(4, second, 12, Kind::reject);
  add_throttled_call(second, committed_reason);
  EXPECT_THAT(get_violated_rules(), IsEmpty());
  history.calls.back().reason = "throttled";
  EXPECT_THAT(get_violated_rules(), testing::ElementsAre("wait_ignored"));
}

TEST_F(Checker, FindsAnOutageThatParkedTooManyKeys) {
  history.outages = {{.end = std::ssize(log()), .max_parked_keys = 2}};
  EXPECT_THAT(get_violated_rules(), IsEmpty());
  history.outages[0].max_parked_keys = 1;
  EXPECT_THAT(get_violated_rules(), testing::ElementsAre("outage_parked_keys"));
}

TEST_F(Checker, FindsARetrySpentAfterAnOutageCouldBeDetected) {
  const Offset begin = std::ssize(log());
  ledger::Entry retried = make_entry("c", {second, 5}, 0, 1);
  retried.retries = history.ops[0].entries[get_entry_id("c", 2)].retries = 1;
  write("entry/2", ledger::encode(retried));
  commit({second, 5}, 5);
  history.outages = {{.begin = begin, .detected = begin + 1, .end = std::ssize(log())}};
  EXPECT_THAT(get_violated_rules(), IsEmpty());
  history.outages[0].detected = begin;
  EXPECT_THAT(get_violated_rules(), testing::ElementsAre("outage_spent_retry"));
}

/// The topic grows to two partitions, and partition 1 belongs to a second shard.
class CheckerWithGrowth : public Checker {
 protected:
  CheckerWithGrowth() {
    history.output.reset();
    history.ops.clear();
    history.growths = {{.topic = 0, .end_offsets = {5}}};
    write_moved("manifest", ledger::encode(ledger::Manifest{"uuid", 2}));
  }

  void write_moved(std::string key, std::string value) {
    auto& writes = history.stored.ledger[1];
    writes.push_back({std::ssize(writes), std::move(key), std::move(value)});
  }
  void commit_moved() {
    const Offset next = std::ssize(history.stored.sources) - 5;
    write_moved("checkpoint",
                ledger::encode(ledger::Checkpoint{.stamp = {moved_term, 0}, .positions = {{"orders", 1, next}}}));
  }
  SourcePosition produce_moved(const char* key) {
    const SourcePosition moved{0, 1, std::ssize(history.stored.sources) - 5};
    history.stored.sources.push_back({moved, key, 0, Time{}});
    return moved;
  }
  void deliver_moved(const char* key, int began) {
    history.calls.push_back({produce_moved(key), 7, moved_term, at_second(began), at_second(began + 1), Kind::ok});
    commit_moved();
  }
  void hold_moved(const char* key) {
    history.stored.held[1][{SequenceNumber{1}, 0}] = {produce_moved(key)};
    ledger::Entry waiting = make_entry(key, {moved_term, 0}, 0, 1);
    waiting.status = Status::draining;
    write_moved("entry/1", ledger::encode(waiting));
    commit_moved();
  }

  /// Lower than the first shard's terms, since terms of different shards are unrelated.
  static constexpr Term moved_term{5};
};

TEST_F(CheckerWithGrowth, FindsAMovedKeyThatOvertakesItsUnfinishedRecord) {
  deliver_moved("a", 23);
  EXPECT_THAT(get_violated_rules(), IsEmpty());
  history.calls.back().began = at_second(22);
  EXPECT_THAT(get_violated_rules(), testing::ElementsAre("out_of_order"));
}

TEST_F(CheckerWithGrowth, FindsAMovedKeyThatOvertakesItsParkedRecord) {
  deliver_moved("c", 30);
  EXPECT_THAT(get_violated_rules(), testing::ElementsAre("out_of_order"));
}

TEST_F(CheckerWithGrowth, FindsAMovedKeyThatFollowsAnUncommittedSuccess) {
  deliver_moved("a", 15);
  history.calls.push_back(make_call(1, first, 11));
  history.calls.push_back(make_call(2, first, 13));
  EXPECT_THAT(check_history(history).format(),
              testing::HasSubstr("term 5 delivered orders[1]@0 (key 'a') before orders[0]@2"));
}

TEST_F(CheckerWithGrowth, FindsAKeyThatOvertakesThroughASkipInItsNewShard) {
  history.stored.archive.push_back({produce_moved("c"), 0, "entry", 0, "skip-2", "operator"});
  deliver_moved("c", 30);
  EXPECT_THAT(check_history(history).format(),
              testing::HasSubstr("delivered orders[1]@1 (key 'c') before orders[0]@4"));
}

TEST_F(CheckerWithGrowth, AllowsAMovedKeyToWaitBehindItsParkedRecord) {
  hold_moved("c");
  EXPECT_THAT(get_violated_rules(), IsEmpty());
}

TEST_F(CheckerWithGrowth, FindsAMovedKeyThatWaitsBehindNoRecord) {
  hold_moved("a");
  EXPECT_THAT(get_violated_rules(), testing::ElementsAre("stalled"));
}

TEST_F(Checker, FindsADeposedOwnersCommit) {
  commit({first, 5}, 5);
  EXPECT_THAT(get_violated_rules(), Contains("deposed_write"));
}

TEST_F(Checker, FindsTwoNodesInOneTerm) {
  history.calls[1].node = 7;
  EXPECT_THAT(get_violated_rules(), Contains("term_shared"));
}

TEST_F(Checker, FindsAnEmittedRecordTooManyOrTooFew) {
  history.stored.emitted.push_back({make_position(3), first});
  EXPECT_THAT(get_violated_rules(), Contains("emitted_wrongly"));
  history.stored.emitted.resize(2);
  EXPECT_THAT(get_violated_rules(), Contains("emitted_wrongly"));
}

TEST_F(Checker, FindsAStaleAMissingAndAnExtraEntryInOps) {
  auto& entries = history.ops[0].entries;
  const auto valid = entries;
  entries[get_entry_id("c", 2)].tail = 2;
  EXPECT_THAT(get_violated_rules(), Contains("view_differs"));
  entries.erase(get_entry_id("c", 2));
  EXPECT_THAT(get_violated_rules(), Contains("view_differs"));
  entries = valid;
  entries[get_entry_id("a", 1)] = {"draining", 1, 3};
  EXPECT_THAT(get_violated_rules(), Contains("view_differs"));
}

TEST_F(Checker, FindsAnUntrueOutcome) {
  for (const char* outcome : {"UNKNOWN", "RESOLVED", "RETRIED"}) {
    history.ops[0].entries[get_entry_id("a", 1)].state = outcome;
    EXPECT_THAT(get_violated_rules(), Contains("outcome_untrue")) << outcome;
  }
}

TEST_F(Checker, FindsASilentServiceThatShowsAsRunning) {
  history.ops[0].nodes_running = false;
  EXPECT_THAT(get_violated_rules(), Contains("state_untrue"));
}

TEST_F(Checker, FindsAnUntrueAnswer) {
  history.actions[0].result = Answer::Result::refused;
  EXPECT_THAT(get_violated_rules(), Contains("answer_untrue"));
}

TEST_F(Checker, FindsARetryThatIsReportedDoneWithoutASuccess) {
  history.actions.push_back(
      {"retry-1", Action::Kind::retry, get_entry_id("c", 2), 0, 1, at_second(30), Answer::Result::done, at_second(31)});
  EXPECT_THAT(get_violated_rules(), Contains("answer_untrue"));
}

TEST_F(Checker, FindsASkipOfARecordThatWasNotShown) {
  history.actions[0].head = 1;
  EXPECT_THAT(get_violated_rules(), Contains("action_hit_wrong_target"));
}

TEST_F(Checker, FindsAnActionThatWasAppliedTwice) {
  publish_skip_answer();
  EXPECT_THAT(get_violated_rules(), Contains("action_repeated"));
}

TEST_F(Checker, FindsAnActionWithoutAnAnswer) {
  history.actions[0].result.reset();
  EXPECT_THAT(get_violated_rules(), Contains("action_unanswered"));
}

}  // namespace
}  // namespace layby::checker
