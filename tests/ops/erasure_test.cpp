#include <gmock/gmock.h>

#include "layby/broker.hpp"
#include "ops/alerts/planner.hpp"
#include "ops/leader/erasure/eraser.hpp"
#include "samples.hpp"
#include "support/temp_directory.hpp"

namespace layby::ops {
namespace {

using Result = Answer::Result;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;

class Erasing : public testing::Test, public AggregateHarness {
 protected:
  Erasing() {
    secret.ref.key = "anna@example.com";
    secret.first_reason = secret.reason = "anna is overdrawn";
    retry = make_action(secret, "retry");
    retry.note = "asked by anna@example.com.";
    failure = make_answer(retry, Result::failed, 2);
    failure.detail = secret.reason;
  }

  [[nodiscard]] std::string read_log() const {
    std::string text;
    for (const auto& [key, value] : log) text += value;
    return text;
  }
  void erase_secret() {
    run_batch([&](Aggregate& aggregate) {
      aggregate.actions().erase(retry.id);
      aggregate.entries().erase(get_entry_id(secret), get_sample_subscription());
    });
  }
  template <class Input>
  std::vector<std::string> get_retracted_keys(const Input& input) {
    return run_batch([&](Aggregate& aggregate) { aggregate.handle(input); }).retracted_keys;
  }

  ParkedView secret = make_parked_view(1);
  Action retry;
  Answer failure;
};

TEST_F(Erasing, ActionHistoryRemainsWithoutTheKeyAndItsReasons) {
  handle_inputs(secret, make_parked_view(2));
  request_action(retry);
  handle_inputs(failure);
  erase_secret();
  EXPECT_THAT(read_log(), Not(HasSubstr("anna")));
  EXPECT_EQ(get_outcome(secret), "ERASED");
  EXPECT_EQ(get_outcome(make_parked_view(2)), "open");
  const ActionRecord action = view.find_action(retry.id).value();
  EXPECT_EQ(action.request->by, retry.by);
  EXPECT_EQ(action.request->note, "asked by [erased].");
  EXPECT_EQ(action.get_verdict()->result, Result::failed);
  EXPECT_EQ(view.get_entry_table().count_entries({.key = secret.ref.key, .resolved = true}), 0U);
  EXPECT_EQ(view.get_entry_table().count_entries({.cause = "overdrawn", .resolved = true}), 0U);
}

TEST_F(Erasing, LateMessagesAreIgnoredAndDeleted) {
  // Ops has not received the entry.
  erase_secret();
  ParkedView later = secret;
  later.stamp = make_stamp(99);
  EXPECT_THAT(get_retracted_keys(later), Contains("entry/" + get_entry_id(secret)));
  EXPECT_THAT(get_retracted_keys(make_resolution(secret, Outcome::retried)),
              Contains("resolution/" + get_entry_id(secret)));
  for (int time = 0; time < 2; ++time) {
    const WriteBatch batch = request_action(retry);
    EXPECT_THAT(batch.retracted_keys, Contains("request/retry"));
    EXPECT_TRUE(batch.commands.empty());
    EXPECT_THAT(get_retracted_keys(failure), Contains("answer/retry/0"));
  }
  failure.action = "by-the-service";
  handle_inputs(failure);
  run_batch([&](Aggregate& aggregate) { aggregate.entries().mark_present(later, make_stamp(100)); });
  EXPECT_THAT(read_log(), Not(HasSubstr("anna")));
  EXPECT_EQ(get_outcome(secret), "ERASED");
}

TEST_F(Erasing, AnErasureHasNoVerdictWhileItHasItsKey) {
  const Action erasure{.id = "gone",
                       .kind = Action::Kind::erase,
                       .subscription = get_sample_subscription(),
                       .by = "operator",
                       .erasure = Erasure{secret.ref.key}};
  request_action(erasure, {.shard_count = 2});
  handle_inputs(make_answer(erasure, Result::done, 2, 0));
  EXPECT_FALSE(view.get_erasure_index().find_answered_erasure());
  handle_inputs(make_answer(erasure, Result::done, 2, 1));
  EXPECT_EQ(view.get_erasure_index().find_answered_erasure().value().get_verdict(), nullptr);

  const WriteBatch batch =
      run_batch([](Aggregate& aggregate) { aggregate.erasures().finish("gone", Result::done, "all"); });
  EXPECT_THAT(batch.retracted_keys, Contains("request/gone"));
  EXPECT_EQ(view.find_action("gone")->get_verdict()->detail, "all");
  EXPECT_FALSE(view.get_erasure_index().find_answered_erasure());
  EXPECT_THAT(read_log(), Not(HasSubstr("anna")));
}

TEST_F(Erasing, AnUnsentAlertLosesTheKey) {
  AlertPlanner planner{{}, {}, now};
  secret.status = Status::exhausted;
  const auto observe = [&](auto step) { planner.observe_changes(run_batch(step).changes, view); };
  observe([&](Aggregate& aggregate) { aggregate.handle(secret); });
  ASSERT_EQ(planner.get_state().pending_alerts.at(0).key, secret.ref.key);
  observe([&](Aggregate& aggregate) { aggregate.entries().erase(get_entry_id(secret), get_sample_subscription()); });
  EXPECT_FALSE(planner.get_state().pending_alerts.at(0).key || planner.get_state().pending_alerts.at(0).reason);
}

TEST_F(Erasing, OneCompactionTriggerIsSentAfterAnHour) {
  for (const char* id : {"first", "second"}) {
    const Action erasure{.id = id,
                         .kind = Action::Kind::erase,
                         .subscription = get_sample_subscription(),
                         .by = "operator",
                         .erasure = Erasure{"key"}};
    request_action(erasure);
    handle_inputs(make_answer(erasure, Result::done, 2));
    run_batch([&](Aggregate& aggregate) { aggregate.erasures().finish(id, Result::done, "all"); });
  }
  const test::TempDirectory scratch;
  const Broker broker = embedded(scratch.path() / "broker.db");
  const Topics topics{{}, "ops"};
  const SystemClock unused;
  const Context context{*broker.backend(), topics, view, unused, core::Logger{{}}};
  RefusedCommits refused_commits;
  Eraser eraser{context, refused_commits};

  const Time erased_at = now;
  std::vector<Duration> sent_after;
  for (; now < erased_at + 4h; now += 1min) {
    const auto step = [&](Aggregate& aggregate) {
      eraser.run_step(aggregate, [](const Action&) { return Route{}; }, now);
    };
    const WriteBatch batch = run_batch(step);
    EXPECT_EQ(batch.erasure_records.empty(), batch.commands.empty());
    for (const Action& command : batch.commands) {
      EXPECT_EQ(command.erasure, Erasure{});
      sent_after.push_back(now - erased_at);
      handle_inputs(make_answer(command, Result::done, 3));
    }
  }
  EXPECT_THAT(sent_after, testing::ElementsAre(testing::AllOf(testing::Gt(60min), testing::Le(80min))));
}

TEST(Redaction, ANumericKeyStaysInAStatus) {
  ParkedView view{.reason = "HTTP 404: customer 404 is unknown", .cause = Cause{"HTTP 404"}};
  EXPECT_TRUE(ledger::KeyRedactor{"404"}.redact(view));
  EXPECT_EQ(view.reason, "HTTP 404: customer [erased] is unknown");
}

TEST(Redaction, AStoredCauseKeepsItsBoundary) {
  ledger::Entry entry{.first_reason = "al is blocked: secret", .first_cause = ledger::CausePrefix{13, true}};
  EXPECT_TRUE(ledger::KeyRedactor{"al"}.redact(entry));
  EXPECT_EQ(entry.get_cause(), (Cause{"[erased] is blocked", true}));
}

TEST(Redaction, OnlyWholeWordsAreReplaced) {
  const auto redact = [](std::string_view text, std::string_view key) {
    return ledger::KeyRedactor{key}.redact_text(text);
  };
  EXPECT_EQ(redact("7, ticket 1734, order 7", "7"), "[erased], ticket 1734, order [erased]");
  EXPECT_EQ(redact("x#1#y", "#1#"), "x[erased]y");
  EXPECT_EQ(redact("any note", ""), "any note");
}

}  // namespace
}  // namespace layby::ops
