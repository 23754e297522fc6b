#include <gmock/gmock.h>

#include "subscription/shard/scripted_handler.hpp"

namespace layby::subscription {
namespace {

using namespace std::chrono_literals;
using Kind = Action::Kind;
using testing::IsEmpty;

class Imports : public testing::Test {
 protected:
  /// The values from `first` on of a round that ends at `end`. Each value's first letter is its key.
  static ledger::ImportBatch make_batch(const Values& values, Offset first = 0, bool ends_round = true,
                                        Offset end = 9) {
    ledger::ImportBatch batch{.topic_id = "dead", .end_offsets = {end}, .ends_round = ends_round};
    if (first > 0) batch.previous_position = {"orders", 0, first - 1};
    for (const std::string& value : values) {
      const RecordView record{.offset = first++, .key = std::string_view{value}.substr(0, 1), .value = value};
      batch.dead_letters.push_back({ledger::encode_held({.topic = "orders"}, record), "gave up on " + value});
    }
    return batch;
  }
  void send_import(const std::string& payload) {
    Action action = ShardHarness::make_action(Kind::import, {});
    action.parcel = harness.store_parcel(payload);
    action.shard = 0;
    harness.send_action(action);
  }
  void send_import(const ledger::ImportBatch& batch) { send_import(ledger::encode(batch)); }
  void run_import(const ledger::ImportBatch& batch) {
    send_import(batch);
    harness.run_until_idle(handler);
  }
  void retry_key(const std::string& key) {
    harness.execute_action(ShardHarness::make_action(Kind::retry, harness.get_parked(key)), handler);
  }

  ShardHarness harness;
  ScriptedHandler handler;
};

TEST_F(Imports, ImportedRecordsParkTheirKeysUntilAnOperatorRetries) {
  run_import(make_batch({"a-dead1", "b-dead", "a-dead2"}));
  produce(harness, {"a-live", "c-live"});
  harness.take_over();
  harness.run_for(2h, handler);
  EXPECT_EQ(handler.handled, Values{"c-live"});
  EXPECT_EQ(harness.get_parked("a").status, Status::exhausted);
  EXPECT_EQ(harness.get_parked("a").reason, "gave up on a-dead1");
  EXPECT_THAT(harness.parcels, IsEmpty());

  retry_key("a");
  EXPECT_EQ(handler.handled, (Values{"c-live", "a-dead1", "a-dead2", "a-live"}));
}

TEST_F(Imports, ImportedRecordsBehindHeldRecordsWaitForAnOperator) {
  handler.failures["a-held"] = layby::retry("not now");
  produce(harness, {"a-held"});
  harness.run_for(1s, handler);
  run_import(make_batch({"a-dead1", "a-dead2"}));
  handler.failures.clear();
  harness.take_over();
  harness.run_for(2h, handler);
  EXPECT_EQ(handler.handled, Values{"a-held"});
  EXPECT_EQ(harness.get_parked("a").status, Status::exhausted);
  EXPECT_EQ(harness.get_parked("a").reason, "gave up on a-dead1");

  retry_key("a");
  EXPECT_EQ(handler.handled, (Values{"a-held", "a-dead1", "a-dead2"}));
}

TEST_F(Imports, OlderLiveRecordsAreDeliveredFirstEvenAfterACrash) {
  for (const bool crashes : {false, true}) {
    const std::string key = crashes ? "b" : "a";
    handler = {};
    produce(harness, {key + "-live1", key + "-live2"});
    const auto call = harness.start_next_call();
    EXPECT_FALSE(harness.start_next_call());
    auto letters = make_batch({key + "-dead"});
    letters.topic_id = key;
    run_import(letters);
    produce(harness, {key + "-live3"});
    crashes ? harness.take_over()
            : harness.finish_call(*call, static_cast<ShardHarness::HandlerFunction>(handler)(call->delivery));
    harness.run_for(2h, handler);
    EXPECT_EQ(handler.handled, (Values{key + "-live1", key + "-live2"}));
    retry_key(key);
    EXPECT_EQ(handler.handled, (Values{key + "-live1", key + "-live2", key + "-dead", key + "-live3"}));
  }
}

TEST_F(Imports, ARecordIsNeverImportedTwice) {
  run_import(make_batch({"a0", "a1"}, 0, false));
  retry_key("a");
  run_import(make_batch({"a0", "a1", "a2"}));
  retry_key("a");
  run_import(make_batch({"a0", "a1", "a2"}));
  EXPECT_EQ(handler.handled, (Values{"a0", "a1", "a2"}));
  EXPECT_THAT(harness.list_parked(), IsEmpty());
  EXPECT_EQ(harness.state.get_import_progress("dead"), (ledger::ImportProgress{.completed_offsets = {9}}));
}

TEST_F(Imports, ABatchThatWouldLeaveAGapIsDropped) {
  run_import(make_batch({"a0"}, 0, false));
  run_import(make_batch({"a2"}, 2));
  run_import(make_batch({"a1"}, 1, true, 12));
  send_import("not a consignment");
  harness.run_until_idle(handler);
  EXPECT_EQ(harness.get_parked("a").held(), 1U);
  EXPECT_EQ(harness.state.get_import_progress("dead").last_position->offset, 0);
  EXPECT_EQ(harness.state.checkpoint()->next_command_offset, 4);
  EXPECT_THAT(harness.parcels, IsEmpty());
}

TEST_F(Imports, ACrashAfterAnyCommitLosesAndRepeatsNothing) {
  harness.limits.target_commit_bytes = 40;
  harness.take_over();
  const Values values{"a0", "a1", "a2", "a3", "a4", "a5", "a6", "a7"};
  send_import(make_batch(values));
  int crashes = 0;
  for (; harness.state.get_import_progress("dead").completed_offsets.empty(); ++crashes) {
    harness.commit();
    harness.take_over();
  }
  EXPECT_GT(crashes, 1);
  harness.run_until_idle(handler);
  retry_key("a");
  EXPECT_EQ(handler.handled, values);
  EXPECT_THAT(harness.parcels, IsEmpty());
}

}  // namespace
}  // namespace layby::subscription
