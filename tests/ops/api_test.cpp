// The API routes that the console uses.

#include <filesystem>
#include <list>

#include <gmock/gmock.h>

#include "fake_service_fixture.hpp"
#include "support/socket.hpp"

namespace layby::ops {
namespace {

using test::wait_until;
using testing::HasSubstr;

class OpsApi : public FakeServiceFixture {};
LAYBY_ON_BOTH_BROKERS(OpsApi);

TEST_P(OpsApi, ReportsTheCallerTheLeaderAndTheParkedEntries) {
  ParkedView rejected = make_entry(1, 2);
  rejected.status = Status::unrecoverable;
  rejected.reason = "no such card";
  rejected.last_failed_at += 1s;
  for (const ParkedView& view : {make_entry(1), rejected, make_entry(2)}) publish_message(view);
  publish_message(make_resolution(make_entry(3), Outcome::resolved));
  ReplicaClient ops{connect(), context};
  EXPECT_EQ(ops.get_json("/v1/openapi.json"), get_openapi_document());
  EXPECT_EQ(json::parse(ops.send_request({.target = "/v1/me"}, "viewer-token").body),
            json::parse(R"({"name":"wall","role":"viewer"})"));
  EXPECT_EQ(ops.get_json("/v1/queues"), json::parse(R"({"attention":1,"scheduled":1,"draining":0,"resolved":1})"));
  EXPECT_EQ(ops.get_json("/v1/causes?status=attention").at("causes").at(0).at("pattern"), "no such card");
  EXPECT_EQ(ops.get_json("/v1/entries?search=2&until=2100-01-01T00:00:00Z").at("total"), 1);
  const json::value events = ops.get_json("/v1/entries/" + get_entry_id(rejected)).at("events");
  EXPECT_EQ(events.at(0).at("detail"), "no such card");
  EXPECT_EQ(events.at(1).at("event"), "parked");

  for (const std::string range : {"1m", "1d", "30d"}) {
    std::int64_t parking_count = 0;
    const json::value series = ops.get_json("/v1/series?range=" + range + "&service=" + subscription.service);
    for (const json::value& point : series.at("points").as_array()) parking_count += point.at("parked").as_int64();
    EXPECT_EQ(parking_count, 3) << range;
  }
  EXPECT_EQ(ops.send_request({.target = "/v1/series?range=31d"}).status, 400);

  const json::array roles = ops.get_json("/v1/roles").at("roles").as_array();
  const auto* own_role =
      std::ranges::find(roles, ops_topics.role, [](const auto& role) { return get_string(role.at("role")); });
  ASSERT_NE(own_role, roles.end());
  EXPECT_EQ(own_role->at("holder"), ops.get_json("/v1/status").at("replica"));
}

TEST_P(OpsApi, AnUnchangedHeartbeatUpdatesEveryReplica) {
  publish_message(make_summary(1, subscription));
  ReplicaClient leader{connect(), context};
  const auto get_heartbeat_time = [](ReplicaClient& ops) {
    return get_string(ops.get_json("/v1/status").at("subscriptions").at(0).at("heard_at"));
  };
  const std::string first = get_heartbeat_time(leader);
  ReplicaClient other{connect(), context};
  EXPECT_TRUE(wait_until([&] {
    publish_message(make_summary(1, subscription));
    return get_heartbeat_time(leader) > first && get_heartbeat_time(other) > first;
  }));
}

TEST_P(OpsApi, LongPollsHoldNoThreadAndAllReceiveTheChange) {
  const auto count_threads = [] { return std::distance(std::filesystem::directory_iterator{"/proc/self/task"}, {}); };
  ReplicaClient ops{connect(), context};
  std::string target;
  ASSERT_TRUE(wait_until([&] {
    target = "/v1/changes?after=" + get_string(ops.get_json("/v1/changes").at("cursor"));
    return ops.get_json(target + "&wait=300ms").at("changed") == false;
  }));
  for (const char* unknown : {"/v1/jobs/none", "/v1/actions/none"})
    EXPECT_EQ(ops.send_request({.target = unknown}).status, 404);
  EXPECT_EQ(ops.get_json(target).at("changed"), false);
  const auto initial_thread_count = count_threads();
  std::list<test::Socket> sockets;
  for (int i = 0; i < 30; ++i) {
    sockets.push_back(test::Socket::connect_to(http::parse_url(ops.service.get_url()).port));
    sockets.back().write("GET " + target +
                         "&wait=30s HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer viewer-token\r\n\r\n");
    EXPECT_EQ(ops.get_json(target + "&wait=2ms").at("changed"), false);
  }
  EXPECT_LT(count_threads(), initial_thread_count + 15);
  publish_message(make_entry(1));
  for (const test::Socket& socket : sockets) EXPECT_THAT(socket.read_until("}"), HasSubstr(R"("changed":true)"));
}

TEST_P(OpsApi, AJobIsAppliedOnceThroughAnyReplicaAndAcrossAHandover) {
  create_commands_topic();
  for (const std::uint64_t number : {1, 2, 3}) publish_message(make_entry(number));
  auto first = std::make_unique<ReplicaClient>(connect(), context);
  ASSERT_EQ(first->get_entry_state(make_entry(1)), "open");
  ReplicaClient second{connect(), context};
  json::object request{{"job", "j"}, {"kind", "skip"}, {"filter", "status=scheduled"}};
  EXPECT_EQ(second.post_json("/v1/jobs", request).at("entries"), 3);
  publish_message(make_entry(0));
  ASSERT_TRUE(first->wait_for_entry_state(make_entry(0), "open"));
  EXPECT_EQ(first->post_json("/v1/jobs", request).at("entries"), 3);
  EXPECT_EQ(first->get_json("/v1/jobs/j/entries?from=1&limit=1").at("entries").at(0).at("entry").at("key"), "key-2");
  EXPECT_EQ(first->post_json("/v1/jobs/j/start", {{"rate", 1}, {"note", "bad cards"}}).at("state"), "running");
  first.reset();

  EXPECT_EQ(second.post_json("/v1/jobs/j/start", {{"note", "again"}}).at("note"), "bad cards");
  EXPECT_TRUE(second.post_json("/v1/jobs/j/rate", {{"rate", nullptr}}).at("rate").is_null());
  ASSERT_TRUE(wait_until([&] { return second.get_json("/v1/jobs/j").at("pending") == 3; }));
  std::vector<Action> sent_actions = read_commands();
  // A paced job also probes a shard that is slow to answer.
  std::erase_if(sent_actions, [](const Action& action) { return action.by == ledger::system_operator; });
  ASSERT_EQ(sent_actions.size(), 3U);
  for (const Action& action : sent_actions) {
    publish_message(make_answer(action, action == sent_actions[1] ? Answer::Result::refused : Answer::Result::done, 1));
  }
  ASSERT_TRUE(wait_until([&] { return second.get_json("/v1/jobs").at("jobs").at(0).at("state") == "finished"; }));
  const json::array problems = second.get_json("/v1/jobs/j/entries?only=problems").at("entries").as_array();
  ASSERT_EQ(problems.size(), 1U);
  EXPECT_EQ(problems[0].at("index"), 1);
  EXPECT_EQ(second.get_json("/v1/entries/" + get_entry_id(make_entry(1))).at("history").at(0).at("job"), "j");
  EXPECT_EQ(second.post_json("/v1/jobs/j/cancel", {}).at("state"), "finished");

  request["kind"] = "retry";
  EXPECT_THAT(get_string(second.post_json("/v1/jobs", request).at("error")), HasSubstr("another job has this id"));
}

TEST_P(OpsApi, ANewLogStartsNoJobOfAnOldOne) {
  create_commands_topic();
  publish_message(make_entry(1));
  const JobCommand prepare{.job = "old", .by = "on-call", .ids = {get_entry_id(make_entry(1))}};
  const JobCommand start{.verb = JobCommand::Verb::start, .job = "old", .by = "on-call"};
  broker().produce(std::vector{to_record(prepare, ops_topics), to_record(start, ops_topics)});
  EXPECT_EQ(ReplicaClient(connect(), context).send_request({.target = "/v1/jobs/old"}).status, 404);
  EXPECT_TRUE(read_commands().empty());
}

TEST_P(OpsApi, InvalidJobRequestsAreRejected) {
  ReplicaClient ops{connect(), context};
  const auto post_job_request = [&](const std::string& path, const std::string& body) {
    return ops.send_request({"POST", "/v1/jobs" + path, {}, body}).status;
  };
  for (const std::string fields :
       {R"("kind":"retry")", R"("kind":"pause","filter":"")", R"("kind":"set_retry_spec","filter":"")",
        R"("kind":"retry","filter":"servce=a")", R"("kind":"retry","filter":"key=a#b")",
        R"("kind":"retry","filter":"status=resolved")", R"("kind":"retry","filter":null)",
        R"("kind":"retry","filter":"","ids":[])", R"("kind":"retry","ids":["x"])",
        R"("kind":"skip_all","ids":["0123456789abcdef0123"])"}) {
    EXPECT_EQ(post_job_request("", R"({"job":"j",)" + fields + "}"), 400) << fields;
  }
  EXPECT_EQ(post_job_request("/j/start", "{}"), 404);
  EXPECT_EQ(post_job_request("", R"({"job":"j","kind":"retry","filter":""})"), 200);
  for (const std::string rate : {"0", "-1", "1.5", "\"1\""})
    EXPECT_EQ(post_job_request("/j/start", R"({"rate":)" + rate + "}"), 400);
  EXPECT_EQ(post_job_request("/j/cancel", "{}"), 200);
  EXPECT_EQ(post_job_request("/j/start", "{}"), 409);
  EXPECT_EQ(ops.send_request(
                   {"POST", "/v1/actions", {}, R"({"actions":[{"action":"job-j-0","kind":"pause","service":"s"}]})"})
                .status,
            400);
}

}  // namespace
}  // namespace layby::ops
