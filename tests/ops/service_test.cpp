#include "ops/service.hpp"

#include <future>

#include <gmock/gmock.h>

#include "core/json.hpp"
#include "fake_service_fixture.hpp"
#include "ledger/chunks.hpp"
#include "ledger/held.hpp"
#include "ledger/messages.hpp"
#include "ledger/topics.hpp"
#include "support/kafka_proxy.hpp"
#include "support/wait.hpp"

namespace layby::ops {
namespace {

using test::wait_until;
using testing::HasSubstr;

class OpsService : public FakeServiceFixture {};
LAYBY_ON_BOTH_BROKERS(OpsService);

TEST_P(OpsService, TheFirstResponseIncludesAllThatWasPublishedWhileOpsWasDown) {
  std::vector<Record> backlog;
  backlog.reserve(5000);
  for (std::uint64_t number = 0; number < 5000; ++number) {
    backlog.push_back(ledger::to_record(ledger::make_system_message(make_entry(number)), ops_topics.commands.topic));
  }
  broker().produce(backlog);
  EXPECT_EQ(ReplicaClient(connect(), context).get_json("/v1/entries?limit=1").at("total"), 5000);

  publish_message(make_resolution(make_entry(7), Outcome::skipped));
  publish_message(make_resolution(make_entry(6000), Outcome::resolved));
  ReplicaClient restarted{connect(), context};
  EXPECT_EQ(restarted.get_json("/v1/entries?limit=1").at("total"), 4999);
  EXPECT_EQ(restarted.get_entry_state(make_entry(7)), "SKIPPED");
  EXPECT_EQ(restarted.get_entry_state(make_entry(6000)), "RESOLVED");
}

TEST_P(OpsService, DuplicateAndUndecodableRecordsAreIgnored) {
  broker().produce(std::vector<Record>{{.topic = ops_topics.log.topic, .key = "stray", .value = "not JSON"}});
  // One that disagreed with the view would start an audit, which also writes to the log.
  ShardSummary heartbeat = make_summary(1, subscription);
  heartbeat.digest = ledger::compute_entry_digest(1, make_stamp(1));
  publish_message(make_entry(1));
  publish_message(heartbeat);
  ReplicaClient ops{connect(), context};
  ASSERT_EQ(ops.get_entry_state(make_entry(1)), "open");
  const std::size_t initial_log_size = read_all(ops_topics.log.topic).size();

  publish_message(make_entry(1));
  publish_message(heartbeat);
  broker().produce(std::vector<Record>{{.topic = ops_topics.commands.topic, .key = "a", .value = "\xff{"},
                                       {.topic = ops_topics.commands.topic, .key = "b", .value = R"({"version":9})"}});
  publish_message(make_entry(2));
  ASSERT_TRUE(ops.wait_for_entry_state(make_entry(2), "open"));
  // The new entry, its counts and the cursor.
  EXPECT_EQ(read_all(ops_topics.log.topic).size(), initial_log_size + 2 + Bucket::steps.size());
}

class OpsOnKafka : public FakeServiceFixture {};
LAYBY_ON_KAFKA(OpsOnKafka);

TEST_P(OpsOnKafka, ALaggingReplicaDoesNotRejectAnActionThatAnotherAccepted) {
  create_commands_topic();
  ReplicaClient current{connect(), context};
  ASSERT_EQ(current.get_entry_state(make_entry(1)), "absent");
  test::KafkaProxy proxy;
  ReplicaClient lagging{proxy.connect(), context};
  ASSERT_EQ(lagging.get_entry_state(make_entry(1)), "absent");

  proxy.hold();
  publish_message(make_entry(1));
  ASSERT_TRUE(current.wait_for_entry_state(make_entry(1), "open"));
  const json::object skip{{"action", "a-1"}, {"kind", "skip"}, {"id", get_entry_id(make_entry(1))}};
  ASSERT_EQ(current.submit_action(skip).at("result"), "pending");
  auto duplicate = std::async(std::launch::async, [&] { return lagging.submit_action(skip); });
  EXPECT_EQ(duplicate.wait_for(300ms), std::future_status::timeout);
  proxy.restore();
  EXPECT_EQ(duplicate.get().at("result"), "pending");
}

TEST_P(OpsService, AnActionIsSentOnceAcrossReplicasAndAHandover) {
  create_commands_topic();
  publish_message(make_entry(1));
  auto first = std::make_unique<ReplicaClient>(connect(), context);
  ASSERT_EQ(first->get_entry_state(make_entry(1)), "open");
  ReplicaClient second{connect(), context};
  const json::object skip{
      {"action", "a-1"}, {"kind", "skip"}, {"id", get_entry_id(make_entry(1))}, {"note", "bad card"}};
  ASSERT_TRUE(wait_until([&] { return second.submit_action(skip).at("decided").as_bool(); }));
  EXPECT_EQ(first->submit_action(skip).at("result"), "pending");
  first.reset();

  Action expected = make_action(make_entry(1), "a-1", Action::Kind::skip);
  expected.note = "bad card";
  publish_message(expected);
  publish_message(make_answer(expected, Answer::Result::done, 2));
  publish_message(make_resolution(make_entry(1), Outcome::skipped));
  const json::value outcome = second.submit_action(skip, "30s");
  EXPECT_EQ(outcome.at("result"), "done");
  EXPECT_EQ(outcome.at("entry").at("outcome"), "SKIPPED");
  EXPECT_EQ(read_commands(), std::vector{expected});

  json::object other = skip;
  other["kind"] = "retry";
  EXPECT_THAT(get_string(second.submit_action(other).at("detail")), HasSubstr("another action has this id"));
}

TEST_P(OpsService, ANewLogSendsNoRequestAgainAndKeepsItsHistory) {
  create_commands_topic();
  publish_message(make_entry(1));
  const Action answered = make_action(make_entry(1), "answered");
  const Action pause{.id = "old-pause", .kind = Action::Kind::pause, .subscription = subscription, .by = "on-call"};
  broker().produce(std::vector{to_record(Request{answered}, ops_topics), to_record(Request{pause}, ops_topics)});
  publish_message(make_answer(answered, Answer::Result::failed, 2));
  publish_message(make_action(make_entry(1), "from-a-service"));

  ReplicaClient ops{connect(), context};
  EXPECT_EQ(ops.get_json("/v1/actions/answered").at("result"), "failed");
  EXPECT_EQ(ops.get_json("/v1/actions/old-pause").at("by"), "on-call");
  const json::object skip{{"action", "new"}, {"kind", "skip"}, {"id", get_entry_id(make_entry(1))}};
  ASSERT_TRUE(wait_until([&] { return ops.submit_action(skip).at("decided").as_bool(); }));
  EXPECT_THAT(read_commands(), testing::ElementsAre(testing::Field(&Action::id, "new")));
}

TEST_P(OpsService, ASuccessorKnowsWhichRequestsAreOlderThanTheLog) {
  create_commands_topic();
  publish_message(make_entry(1));
  for (const char* id : {"old", "new"}) {
    broker().produce(std::vector{to_record(Request{make_action(make_entry(1), id)}, ops_topics)});
  }
  const Cursor cursor{backend().find_topic(ops_topics.commands.topic)->id, 0, 2};
  broker().produce(std::vector{to_record(Change{Event::advanced, base_time, cursor}, ops_topics)});
  ASSERT_EQ(ReplicaClient(connect(), context).get_entry_state(make_entry(1)), "open");
  EXPECT_THAT(read_commands(), testing::ElementsAre(testing::Field(&Action::id, "new")));
}

TEST_P(OpsService, AnActionOnASubscriptionWithoutTopicsIsRefused) {
  publish_message(make_entry(1));
  ReplicaClient ops{connect(), context};
  const json::value outcome =
      ops.submit_action({{"action", "a"}, {"kind", "retry"}, {"id", get_entry_id(make_entry(1))}}, "30s");
  EXPECT_EQ(outcome.at("result"), "refused");
  EXPECT_THAT(get_string(outcome.at("detail")), HasSubstr(topics.commands()));
  publish_message(make_entry(2));
  EXPECT_TRUE(ops.wait_for_entry_state(make_entry(2), "open"));
}

TEST_P(OpsService, APersistentDigestMismatchTriggersALedgerAudit) {
  write_ledger("first-ledger", {make_entry(3), make_entry(4)}, make_resolution(make_entry(1), Outcome::retried));
  for (const std::uint64_t number : {1, 2, 3}) publish_message(make_entry(number));
  ShardSummary heartbeat = make_summary(10, subscription);
  heartbeat.digest = ledger::compute_entry_digest(3, make_stamp(1)) ^ ledger::compute_entry_digest(4, make_stamp(1));
  publish_message(heartbeat);
  publish_message(heartbeat);
  ReplicaClient ops{connect(), context};
  ASSERT_TRUE(ops.wait_for_entry_state(make_entry(2), "UNKNOWN"));
  EXPECT_EQ(ops.get_entry_state(make_entry(1)), "RETRIED");
  EXPECT_EQ(ops.get_entry_state(make_entry(3)), "open");
  EXPECT_EQ(ops.get_entry_state(make_entry(4)), "open");
}

TEST_P(OpsService, ADeadOwnerIsSilentAndItsLastResolutionIsReadFromTheLedger) {
  write_ledger("first-ledger", {}, make_resolution(make_entry(1), Outcome::skipped));
  publish_message(make_entry(1));
  ShardSummary heartbeat = make_summary(1, subscription);
  heartbeat.digest = ledger::compute_entry_digest(1, make_stamp(1));
  heartbeat.interval = 100ms;
  publish_message(heartbeat);
  ReplicaClient ops{connect(), context};
  ASSERT_TRUE(ops.wait_for_entry_state(make_entry(1), "SKIPPED"));
  EXPECT_EQ(ops.get_json("/v1/status").at("subscriptions").at(0).at("state"), "silent");
}

TEST_P(OpsService, ARecreatedSubscriptionLeavesNoStaleEntryOrShard) {
  ParkedView recreated = make_entry(1);
  recreated.ref.parking->ledger = "second-ledger";
  write_ledger("second-ledger", {recreated});
  publish_message(recreated);
  publish_message(make_entry(1));
  ReplicaClient ops{connect(), context};
  ASSERT_TRUE(ops.wait_for_entry_state(make_entry(1), "UNKNOWN"));
  EXPECT_EQ(ops.get_entry_state(recreated), "open");
  EXPECT_TRUE(wait_until(
      [&] { return ops.get_json("/v1/status").at("subscriptions").at(0).at("shards").as_array().size() == 1; }));
}

TEST_P(OpsService, ResolvedEntriesExpire) {
  publish_message(make_entry(1));
  publish_message(make_resolution(make_entry(2), Outcome::resolved));
  ReplicaClient ops{connect(), context, 1s};
  ASSERT_TRUE(ops.wait_for_entry_state(make_entry(2), "absent"));
  EXPECT_EQ(ops.get_entry_state(make_entry(1)), "open");
}

TEST_P(OpsService, HeldRecordsAreReadExactlyAndOnlyByOperators) {
  const std::vector<HeaderView> headers{{"trace", "1"}, {"trace", std::nullopt}};
  const std::vector<std::string> values{R"({"n":18446744073709551615})", std::string(1'500'000, '\xfe'), "pâté"};
  backend().create_topic({.name = topics.held(), .compacted = true});
  std::vector<Record> chunks;
  for (std::uint64_t index = 0; index < values.size(); ++index) {
    for (const std::uint64_t parking : {1, 2}) {
      const RecordView record{
          .key = "key", .value = parking == 1 ? std::string_view{values[index]} : "other", .headers = headers};
      ledger::append_chunks(chunks, {topics.held(), 0},
                            ledger::format_held_name({ledger::SequenceNumber{parking}, index}),
                            ledger::encode_held({.topic = "payments"}, record));
    }
  }
  broker().produce(chunks);
  publish_message(make_entry(1));
  ReplicaClient ops{connect(), context};
  const std::string target = "/v1/entries/" + get_entry_id(make_entry(1)) + "/held";
  const json::array records = ops.get_json(target).at("records").as_array();
  ASSERT_EQ(records.size(), values.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    EXPECT_TRUE(core::get_bytes(records[i].as_object(), "value") == values[i]);
  EXPECT_EQ(records[0].at("headers"), json::parse(R"([{"name":"trace","value":"1"},{"name":"trace","value":null}])"));
  EXPECT_EQ(ops.get_json(target + "?from=1&limit=1").at("next"), 2);
  EXPECT_EQ(ops.send_request({.target = target}, "viewer-token").status, 403);

  const json::value truncated = ops.get_json(target + "?bytes=7").at("records");
  EXPECT_EQ(truncated.at(0).at("value"), R"({"n":18)");
  EXPECT_EQ(core::get_bytes(truncated.at(1).as_object(), "value"), values[1].substr(0, 7));
  EXPECT_EQ(truncated.at(1).at("value_bytes"), values[1].size());
  EXPECT_EQ(truncated.at(1).at("cut"), true);
  EXPECT_EQ(ops.get_json(target + "?from=2&bytes=2").at("records").at(0).at("value"), "p");
  EXPECT_EQ(truncated.at(2).at("cut"), false);
  EXPECT_TRUE(ops.send_request({.target = target + "/1/value"}).body == values[1]);
  EXPECT_EQ(ops.send_request({.target = target + "/3/value"}).status, 404);
  EXPECT_EQ(ops.send_request({.target = target + "/1/value"}, "viewer-token").status, 403);
}

TEST_P(OpsService, OnlyHealthChecksNeedNoTokenAndInvalidRequestsAreRejected) {
  ReplicaClient ops{connect(), context};
  EXPECT_EQ(ops.send_request({.target = "/healthz"}, "").status, 200);
  EXPECT_EQ(ops.send_request({.target = "/readyz"}, "").status, 200);
  for (const char* target : {"/v1/status", "/v1/entries", "/v1/causes", "/v1/actions", "/", "/healthz/x"}) {
    EXPECT_EQ(ops.send_request({.target = target}, "").status, 401) << target;
    EXPECT_EQ(ops.send_request({.target = target}, "operator-toke").status, 401) << target;
  }
  EXPECT_EQ(ops.send_request({.target = "/v1/entries"}, "viewer-token").status, 200);
  EXPECT_EQ(ops.send_request({"POST", "/v1/actions", {}, R"({"actions":[]})"}, "viewer-token").status, 403);
  for (const std::string query : {"servce=a", "limit=0", "status=stuck", "since=today", "after=x", "cause=500"}) {
    EXPECT_EQ(ops.send_request({.target = "/v1/entries?" + query}).status, 400) << query;
  }
  for (const char* body :
       {"", "[]", R"({"actions":[7]})", R"({"actions":[{"action":"a","kind":"retry","service":"s"}]})",
        R"({"actions":[{"action":"a b","kind":"pause","service":"s"}]})",
        R"({"actions":[{"action":"a","kind":"skip_all","id":"0123456789abcdef0123"}]})"}) {
    EXPECT_EQ(ops.send_request({"POST", "/v1/actions", {}, body}).status, 400) << body;
  }
}

TEST_P(OpsService, ALogOfANewerVersionStopsIt) {
  broker().produce(std::vector<Record>{{.topic = ops_topics.log.topic, .key = "entry/x", .value = R"({"version":2})"}});
  const ReplicaClient ops{connect(), context};
  EXPECT_TRUE(wait_until([&] {
    return testing::Value([&] { ops.service.throw_if_failed(); },
                          testing::ThrowsMessage<IntegrityError>(HasSubstr("upgrade")));
  }));
}

class OpsOutage : public OpsService {};
LAYBY_ON_KAFKA(OpsOutage);

TEST_P(OpsOutage, ADisconnectedReplicaReportsAnErrorAndCatchesUp) {
  test::KafkaProxy proxy;
  publish_message(make_entry(1));
  ReplicaClient ops{proxy.connect(), context};
  ASSERT_EQ(ops.get_entry_state(make_entry(1)), "open");
  proxy.cut();
  publish_message(make_resolution(make_entry(1), Outcome::retried));
  ASSERT_TRUE(wait_until([&] { return !ops.get_json("/v1/status").at("trouble").is_null(); }));
  EXPECT_EQ(ops.get_entry_state(make_entry(1)), "open");
  proxy.restore();
  EXPECT_TRUE(ops.wait_for_entry_state(make_entry(1), "RETRIED"));
  EXPECT_TRUE(wait_until([&] { return ops.get_json("/v1/status").at("trouble").is_null(); }));
}

}  // namespace
}  // namespace layby::ops
