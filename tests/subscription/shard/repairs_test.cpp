#include <gmock/gmock.h>

#include "ledger/chunks.hpp"
#include "subscription/shard/scripted_handler.hpp"

namespace layby::subscription {
namespace {

using namespace std::chrono_literals;
using Kind = Action::Kind;
using Result = Answer::Result;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class Repairs : public testing::Test {
 protected:
  void SetUp() override {
    harness.compacts = false;
    produce(harness, {"a1", "a2"});
    harness.run_for(1s, handler);
  }
  Action make_entry_action(Kind kind) { return ShardHarness::make_action(kind, harness.get_parked("a")); }
  Action make_replace_action(const std::string& value) {
    Action action = make_entry_action(Kind::replace);
    action.parcel = harness.store_parcel(value);
    return action;
  }
  static Action make_erase_action(std::optional<std::string> key) {
    Action action = ShardHarness::make_action(Kind::erase, {});
    action.erasure = Erasure{std::move(key)};
    return action;
  }
  Result execute_action(const Action& action) { return harness.execute_action(action, handler).value().result; }

  ShardHarness harness;
  ScriptedHandler handler{.failures = {{"a1", reject("a1 is bad")}, {"a1 again", reject("still bad")}}};
};

TEST_F(Repairs, ACorrectedValueReplacesTheFailingRecord) {
  EXPECT_EQ(execute_action(make_replace_action("a1 fixed")), Result::done);
  EXPECT_EQ(handler.handled, (Values{"a1 fixed", "a2"}));
  EXPECT_THAT(harness.archive, ElementsAre(AllOf(HasSubstr(R"("value":"a1")"), HasSubstr(R"("cause":"replaced")"))));
  EXPECT_THAT(harness.held, IsEmpty());
  EXPECT_THAT(harness.parcels, IsEmpty());
  EXPECT_THAT(harness.list_parked(), IsEmpty());
}

TEST_F(Repairs, EachCorrectionHasADistinctStableDeliveryId) {
  std::vector<std::string> ids;
  const ShardHarness::HandlerFunction rejecting_handler = [&](const Delivery& delivery) {
    ids.push_back(delivery.id());
    return reject("no");
  };
  harness.execute_action(make_entry_action(Kind::retry), rejecting_handler);
  harness.execute_action(make_replace_action("x"), rejecting_handler);
  harness.take_over();
  harness.execute_action(make_entry_action(Kind::retry), rejecting_handler);
  harness.execute_action(make_replace_action("x"), rejecting_handler);
  ASSERT_EQ(ids.size(), 4U);
  EXPECT_EQ(ids[1], ids[2]);
  EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), 3U);
}

TEST_F(Repairs, AnActionOnTheOriginalDoesNotApplyToTheCorrection) {
  const Action first = make_replace_action("a1 again");
  const Action stale_skip = make_entry_action(Kind::skip);
  const Action stale_replace = make_replace_action("other");
  EXPECT_EQ(execute_action(first), Result::failed);
  EXPECT_EQ(harness.get_parked("a").reason, "still bad");
  EXPECT_EQ(harness.get_parked("a").held(), 2U);
  for (const Action& stale : {stale_skip, stale_replace, first}) EXPECT_EQ(execute_action(stale), Result::refused);
  EXPECT_THAT(harness.parcels, IsEmpty());

  EXPECT_EQ(execute_action(make_entry_action(Kind::skip_all)), Result::done);
  EXPECT_THAT(harness.archive, ElementsAre(HasSubstr(R"("value":"a1")"), HasSubstr(R"("value":"a1 again")"),
                                           HasSubstr(R"("value":"a2")")));
}

TEST_F(Repairs, ANewOwnerNeverDeliversAnOriginalThatIsStillInTheTopic) {
  const std::string large(2 * ledger::chunk_bytes, 'x');
  handler.failures[large] = reject("too large");
  EXPECT_EQ(execute_action(make_replace_action(large)), Result::failed);
  harness.send_action(make_replace_action("a1 fixed"));
  harness.commit();

  harness.take_over(false);
  do {
    harness.run_until_idle(handler);
  } while (harness.load_next_held_record());
  EXPECT_EQ(handler.handled, (Values{"a1 fixed", "a2"}));
  EXPECT_EQ(handler.calls["a1"], 1);
  EXPECT_EQ(handler.calls[large], 1);
  EXPECT_EQ(harness.answers.back().result, Result::done);
  EXPECT_FALSE(harness.shard->get_summary().problem);
  EXPECT_THAT(harness.held, IsEmpty());
}

TEST_F(Repairs, AReplacementWaitsForTheOriginalToLoad) {
  harness.take_over(false);
  const Action action = make_replace_action("a1 fixed");
  EXPECT_FALSE(harness.execute_action(action, handler));
  while (harness.load_next_held_record()) {
  }
  harness.run_until_idle(handler);
  EXPECT_EQ(harness.find_answer(action)->result, Result::done);
  EXPECT_EQ(handler.handled, (Values{"a1 fixed", "a2"}));
}

TEST_F(Repairs, AReplacementWaitsForAnOpenCall) {
  for (const bool succeeds : {false, true}) {
    harness.send_action(make_entry_action(Kind::retry));
    const auto call = harness.start_next_call();
    const Action action = make_replace_action("a1 again");
    EXPECT_FALSE(harness.execute_action(action, handler));
    harness.finish_call(*call, succeeds ? ok() : reject("no"));
    harness.run_until_idle(handler);
    EXPECT_EQ(harness.find_answer(action)->result, succeeds ? Result::refused : Result::failed);
    EXPECT_EQ(harness.archive.size(), 1U);
    EXPECT_EQ(handler.calls["a1 again"], 1);
  }
}

TEST_F(Repairs, NothingIsDeliveredBeforeTheReplacementIsCommitted) {
  const Action action = make_replace_action("a1 fixed");
  harness.send_action(action);
  harness.shard->begin_commit();
  EXPECT_FALSE(harness.start_next_call());
  // The commit is lost, and the command is applied again.
  harness.take_over();
  harness.run_until_idle(handler);
  EXPECT_EQ(harness.find_answer(action)->result, Result::done);
  EXPECT_EQ(handler.handled, (Values{"a1 fixed", "a2"}));
  EXPECT_EQ(harness.archive.size(), 1U);
}

TEST_F(Repairs, AValueThatIsLostChangesNothing) {
  const Action expired = make_replace_action("a1 fixed");
  harness.parcels.clear();
  EXPECT_EQ(execute_action(expired), Result::refused);

  harness.take_over(false);
  const Action waiting = make_replace_action("a1 fixed");
  EXPECT_FALSE(harness.execute_action(waiting, handler));
  harness.take_over();
  harness.run_until_idle(handler);
  EXPECT_THAT(harness.find_answer(waiting)->detail, HasSubstr("send the value again"));
  EXPECT_EQ(harness.get_parked("a").held(), 2U);
  EXPECT_THAT(harness.archive, IsEmpty());
  EXPECT_EQ(execute_action(make_replace_action("a1 fixed")), Result::done);
}

TEST_F(Repairs, InAPauseTheCorrectionWaitsForTheResume) {
  execute_action(ShardHarness::make_action(Kind::pause, {}));
  EXPECT_EQ(execute_action(make_replace_action("a1 fixed")), Result::done);
  harness.take_over();
  harness.run_for(1min, handler);
  EXPECT_THAT(handler.handled, IsEmpty());
  execute_action(ShardHarness::make_action(Kind::resume, {}));
  EXPECT_EQ(handler.handled, (Values{"a1 fixed", "a2"}));
}

TEST_F(Repairs, AnErasureRemovesOnlyThePreviewedRecords) {
  const Action action = make_entry_action(Kind::erase_held);
  produce(harness, {"a3"});
  harness.run_until_idle(handler);
  EXPECT_EQ(execute_action(action), Result::done);
  EXPECT_EQ(execute_action(make_erase_action("a")), Result::refused);
  EXPECT_EQ(harness.get_parked("a").held(), 1U);
  EXPECT_EQ(harness.held.size(), 1U);
  EXPECT_EQ(handler.calls["a2"] + handler.calls["a3"], 0);
  EXPECT_THAT(harness.get_parked("a").reason, Not(HasSubstr("a1")));
  EXPECT_THAT(harness.archive, IsEmpty());
}

TEST_F(Repairs, AnErasureRemovesTheKeyFromUndeliveredMessages) {
  handler.failures["b1"] = reject("b1 is bad");
  produce(harness, {"b1"});
  harness.run_until_idle(handler);
  execute_action(ShardHarness::make_action(Kind::skip, harness.get_parked("b")));
  const Action retry = make_entry_action(Kind::retry);
  const std::string id = parked_id(retry.subscription, *retry.ref);
  EXPECT_EQ(execute_action(retry), Result::failed);
  // The resolution and the erasure are in one commit.
  harness.send_action(make_entry_action(Kind::erase_held));
  const auto answer = harness.execute_action(make_erase_action("a"), handler);
  EXPECT_EQ(answer->result, Result::done);
  EXPECT_THAT(answer->erased, ElementsAre(id));

  std::string outbox;
  for (const auto& [number, bytes] : harness.state.outbox()) outbox += bytes;
  EXPECT_THAT(outbox, AllOf(Not(HasSubstr(R"("key":"a")")), Not(HasSubstr("a1 is bad")), HasSubstr("b1 is bad")));
  EXPECT_EQ(harness.find_answer(retry)->result, Result::failed);
  EXPECT_THAT(harness.held, IsEmpty());
}

TEST_F(Repairs, AnErasureClearsTheOutageReason) {
  handler.outage = unreachable("the account of b is locked");
  produce(harness, {"b1"});
  harness.run_until_idle(handler);
  execute_action(ShardHarness::make_action(Kind::pause, {}));
  ASSERT_EQ(harness.shard->get_summary().outage, "the account of b is locked");
  EXPECT_EQ(execute_action(make_erase_action("b")), Result::done);
  EXPECT_EQ(harness.shard->get_summary().outage, "the handler failed");
}

TEST_F(Repairs, InStandbyARetryIsRefusedAndACorrectionWaits) {
  ledger::LifecycleState standing = harness.state.lifecycle();
  standing.standby = true;
  harness.state.apply_record(ledger::lifecycle_key, ledger::encode(standing));
  harness.take_over();
  EXPECT_THAT(harness.execute_action(make_entry_action(Kind::retry), handler)->detail, HasSubstr("in standby"));
  EXPECT_THAT(harness.execute_action(make_replace_action("a1 fixed"), handler)->detail, HasSubstr("takes over"));
  EXPECT_THAT(handler.handled, IsEmpty());
}

TEST_F(Repairs, AnErasureWithoutAKeyWritesToTheHeldAndLedgerTopics) {
  harness.send_action(make_erase_action(std::nullopt));
  std::set<std::string> written;
  for (const Record& record : harness.shard->begin_commit().records) {
    written.insert(record.topic.substr(record.topic.rfind('.') + 1));
    EXPECT_FALSE(harness.held.contains(*record.key));
  }
  EXPECT_THAT(written, ElementsAre("held", "ledger"));
}

}  // namespace
}  // namespace layby::subscription
