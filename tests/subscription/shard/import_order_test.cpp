// Imported dead letters take their source position among a key's held records.

#include <format>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "subscription/shard/scripted_handler.hpp"

namespace layby::subscription {
namespace {

using namespace std::chrono_literals;
using testing::IsEmpty;

/// All records have the key "a". The live record at offset N has the value "aN", and a dead letter "deadN".
class ImportOrder : public testing::Test {
 protected:
  /// Produces the key's records at `offsets`, and keyless filler records between them.
  void produce_at(const std::vector<Offset>& offsets) {
    for (const Offset offset : offsets) {
      while (std::ssize(harness.source[0]) < offset) harness.produce(std::nullopt, "filler");
      harness.produce("a", std::format("a{}", offset));
    }
  }
  /// Parks the key at the first of `offsets`, with a scheduled retry that will succeed.
  void hold_records(const std::vector<Offset>& offsets) {
    produce_at(offsets);
    handler.failures[std::format("a{}", offsets.front())] = retry("not now");
    harness.run_for(1s, handler);
    handler = {};
  }
  void send_import(const std::vector<Offset>& offsets, bool ends_round = true) {
    const ledger::ImportProgress mark = harness.state.get_import_progress("dead");
    ledger::ImportBatch batch{.topic_id = "dead",
                              .start_offsets = mark.completed_offsets,
                              .end_offsets = {mark.completed_offsets.empty() ? 1 : mark.completed_offsets[0] + 1},
                              .previous_position = mark.last_position,
                              .ends_round = ends_round};
    for (const Offset offset : offsets) {
      const std::string value = std::format("dead{}", offset);
      const RecordView record{.offset = offset, .key = "a", .value = value};
      batch.dead_letters.push_back(
          {ledger::encode_held({.topic = "orders", .topic_id = harness.topic_id}, record), value});
    }
    Action action = ShardHarness::make_action(Action::Kind::import, {});
    action.parcel = harness.store_parcel(ledger::encode(batch));
    action.shard = 0;
    harness.send_action(action);
  }
  void run_import(const std::vector<Offset>& offsets, bool ends_round = true) {
    send_import(offsets, ends_round);
    harness.run_until_idle(handler);
  }
  std::optional<Answer> retry_key() {
    return harness.execute_action(ShardHarness::make_action(Action::Kind::retry, harness.get_parked("a")), handler);
  }

  ShardHarness harness;
  ScriptedHandler handler;
};

TEST_F(ImportOrder, OlderDeadLettersPrecedeHeldRecords) {
  hold_records({5, 6});
  run_import({1, 2});
  harness.take_over();
  harness.run_for(2h, handler);
  EXPECT_THAT(handler.handled, IsEmpty());
  EXPECT_EQ(harness.get_parked("a").status, Status::exhausted);
  EXPECT_EQ(harness.get_parked("a").reason, "dead1");
  EXPECT_EQ(harness.get_parked("a").held(), 4U);

  retry_key();
  EXPECT_EQ(handler.handled, (Values{"dead1", "dead2", "a5", "a6"}));
  EXPECT_THAT(harness.held, IsEmpty());
}

TEST_F(ImportOrder, DrainingStopsAtEachRunOfDeadLettersBetweenHeldRecords) {
  hold_records({1, 5, 9});
  run_import({2, 3, 7});
  harness.run_for(2h, handler);
  EXPECT_EQ(handler.handled, Values{"a1"});
  retry_key();
  EXPECT_EQ(harness.get_parked("a").reason, "dead7");
  retry_key();
  EXPECT_EQ(handler.handled, (Values{"a1", "dead2", "dead3", "a5", "dead7", "a9"}));
}

TEST_F(ImportOrder, ASecondImportMergesWithTheFirst) {
  run_import({2, 6});
  run_import({1, 4});
  retry_key();
  EXPECT_EQ(handler.handled, (Values{"dead1", "dead2", "dead4", "dead6"}));
}

TEST_F(ImportOrder, OnlyTheRecordInFlightPrecedesAnOlderDeadLetter) {
  produce_at({0, 5});
  const auto call = harness.start_next_call();
  produce_at({6});
  run_import({3});
  harness.finish_call(*call, ok());
  handler = {};
  harness.run_for(2h, handler);
  retry_key();
  EXPECT_EQ(handler.handled, (Values{"dead3", "a5", "a6"}));
}

TEST_F(ImportOrder, HeldRecordsAreRewrittenOncePerRound) {
  hold_records({50});
  for (Offset offset = 0; offset < 10; ++offset) run_import({offset}, offset == 9);
  EXPECT_EQ(harness.get_parked("a").held(), 11U);
  EXPECT_EQ(harness.get_parked("a").tail, 22U);
}

TEST_F(ImportOrder, ARetryThatComesDueInAnInterruptedImportDoesNotOvertake) {
  hold_records({5});
  run_import({1}, false);
  harness.run_for(2h, handler);
  retry_key();
  EXPECT_EQ(handler.handled, (Values{"dead1", "a5"}));
}

TEST_F(ImportOrder, AReplacedRecordKeepsItsValueBehindADeadLetter) {
  hold_records({5});
  handler.failures["fixed"] = reject("still bad");
  Action replace = ShardHarness::make_action(Action::Kind::replace, harness.get_parked("a"));
  replace.parcel = harness.store_parcel("fixed");
  harness.execute_action(replace, handler);
  run_import({1});
  retry_key();
  harness.take_over();
  handler.failures.clear();
  retry_key();
  EXPECT_EQ(handler.handled, (Values{"dead1", "fixed"}));
}

TEST_F(ImportOrder, ACrashAfterAnyCommitKeepsEachRecordOnce) {
  harness.compacts = false;
  hold_records({5, 6, 7});
  harness.limits.target_commit_bytes = 40;
  harness.take_over();
  send_import({1, 2, 3});
  Values expected{"dead1", "dead2", "dead3", "a5", "a6", "a7"};
  for (Offset offset = 8; offset < 30; ++offset) {
    produce_at({offset});
    expected.push_back(std::format("a{}", offset));
    EXPECT_FALSE(harness.start_next_call());
    harness.commit();
    harness.take_over();
  }
  harness.run_until_idle(handler);
  retry_key();
  std::erase(handler.handled, "filler");
  EXPECT_EQ(handler.handled, expected);
  EXPECT_THAT(harness.list_parked(), IsEmpty());
}

}  // namespace
}  // namespace layby::subscription
