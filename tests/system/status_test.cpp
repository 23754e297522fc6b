#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "http/server.hpp"
#include "subscription/node_fixture.hpp"
#include "system/status_fixture.hpp"

namespace layby::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class SubscriptionStatus : public StatusFixture {
 protected:
  SubscriptionStatus() { start_ops(); }

  [[nodiscard]] Process start_node(Strings options) const {
    options.insert(options.end(), {"--shards", "2"});
    return Process{make_run_command(options)};
  }
  void start_handler() {
    handler.emplace(http::ServerOptions{.listen = handler_address},
                    http::RequestHandler{[](const http::Request&) { return http::Response{}; }});
  }
  [[nodiscard]] std::set<std::string> get_owners() const {
    std::set<std::string> owners;
    const auto status = get_status();
    for (const auto& shard : status.at("shards").as_array()) owners.insert(get_string_field(shard, "owner"));
    return owners;
  }

  std::string handler_address = "127.0.0.1:" + std::to_string(reserve_port());
  Strings http_options{"--http", "http://" + handler_address};
  std::optional<http::Server> handler;
};
LAYBY_ON_BOTH_BROKERS(SubscriptionStatus);

TEST_P(SubscriptionStatus, IsStoppedOnceTheOnlyNodeHasExitedCleanly) {
  const Process node = start_node({"--exec", "true"});
  ASSERT_TRUE(wait_until_running());
  node.send_signal(SIGTERM);
  ASSERT_EQ(node.wait().status, 0);

  ASSERT_TRUE(wait_for_state("stopped", state_timeout));
  EXPECT_THAT(run_client_command({"status"}).out,
              AllOf(HasSubstr("  stopped  "), HasSubstr("0/2"), HasSubstr("[0,1]: stopped for")));
  EXPECT_THAT(send_request(ops_address, {.target = "/metrics"}).body,
              HasSubstr("layby_ops_shards_stopped{subscription=\"" + service + "/default\"} 2\n"));
  const Process successor = start_node({"--exec", "true"});
  EXPECT_TRUE(wait_until_running());
}

TEST_P(SubscriptionStatus, StaysRunningThroughAHandover) {
  const Process first = start_node({"--exec", "true"});
  ASSERT_TRUE(wait_until_running());
  const Process second = start_node({"--exec", "true"});
  ASSERT_TRUE(wait_until([&] { return get_owners().size() == 2; }));

  first.send_signal(SIGTERM);
  std::set<std::string> states;
  ASSERT_TRUE(wait_until([&] {
    states.insert(get_string_field(get_status(), "state"));
    return !first.is_running() && get_owners().size() == 1;
  }));
  EXPECT_THAT(states, ElementsAre("running"));
}

TEST_P(SubscriptionStatus, FollowsTheHandlerOnAQuietTopic) {
  start_handler();
  const Process node = start_node(http_options);
  ASSERT_TRUE(wait_until_running());

  handler.reset();
  ASSERT_TRUE(wait_for_state("outage", state_timeout));
  EXPECT_THAT(run_client_command({"status"}).out, HasSubstr("the handler is down: its readiness check fails"));
  start_handler();
  EXPECT_TRUE(wait_for_state("running", state_timeout));
}

TEST_P(SubscriptionStatus, ShowsTheOutageAndLagOfANodeThatStartsWithoutItsHandler) {
  produce_records(topic, 3);
  {
    const Process node = start_node(http_options);
    ASSERT_TRUE(wait_until([&] { return node.read_stderr().contains("the handler is not ready"); }));
    ASSERT_TRUE(wait_for_state("outage", state_timeout, 12));
    node.send_signal(SIGTERM);
    ASSERT_TRUE(wait_for_state("stopped", state_timeout));
  }
  const Process node = start_node(http_options);
  ASSERT_TRUE(wait_for_state("outage", 60s));
  start_handler();
  EXPECT_TRUE(wait_for_state("running", state_timeout, 0));
}

TEST_P(SubscriptionStatus, AnOutageEndsWithoutWaitingForTheProbeBackoff) {
  broker().produce(std::vector<Record>{{.topic = topic, .key = "key", .value = "value"}});
  std::atomic<bool> is_down = true;
  std::atomic<int> call_count = 0;
  const subscription::RunningNode node{
      connect(),
      service,
      {.topics = {topic}, .start = earliest, .shards = 1, .ready = [&] { return call_count == 0 || !is_down; }},
      [&](const Delivery&) {
        const bool fails = is_down;
        ++call_count;
        return fails ? unreachable("connection refused") : ok();
      },
      {.context = context}};
  // The backoff before the next probe is then over 4 s.
  ASSERT_TRUE(wait_until([&] { return call_count >= 7; }));
  ASSERT_TRUE(wait_for_state("outage", state_timeout));
  is_down = false;
  EXPECT_TRUE(wait_for_state("running", 4s));
}

TEST_P(SubscriptionStatus, NamesNodesWithDifferentTopicsAndCountsTheUnreadLag) {
  const std::string other_topic = make_topic(4);
  const Process complete = start_node({"--exec", "true", "--topic", other_topic});
  ASSERT_TRUE(wait_until_running());
  const Process partial = start_node({"--exec", "true"});
  ASSERT_TRUE(wait_until([&] { return get_owners().size() == 2; }));
  produce_records(other_topic, 3);

  ASSERT_TRUE(wait_for_state("problem", state_timeout, 6));
  const std::string problem = get_string_field(get_status().at("shards").at(0), "problem");
  EXPECT_THAT(problem, HasSubstr("reads " + topic + " but not " + other_topic));
  for (const std::string& owner : get_owners()) EXPECT_THAT(problem, HasSubstr(owner));

  partial.send_signal(SIGTERM);
  EXPECT_TRUE(wait_for_state("running", state_timeout, 0));
}

TEST_P(SubscriptionStatus, APacedJobKeepsItsRateWhenItsNodeStarts) {
  constexpr int rate = 20;
  produce_records(topic, 15);
  ASSERT_EQ(run_process(make_run_command({"--exec", "exit 65", "--shards", "2", "--until-idle"})).status, 0);
  ASSERT_TRUE(wait_until([&] { return list_entries().size() == 60; }));
  ASSERT_EQ(
      run_client_command({"parked", "retry", "--service", service, "--rate", std::to_string(rate), "--yes", "--detach"})
          .status,
      0);
  // The node stays down for as long as the rate needs for the whole job.
  const auto job_start = std::chrono::steady_clock::now();
  ASSERT_TRUE(wait_until([&] { return std::chrono::steady_clock::now() - job_start > 3s; }));

  std::mutex mutex;
  std::vector<std::chrono::steady_clock::time_point> call_times;
  const http::Server server{{.listen = handler_address}, http::RequestHandler{[&](const http::Request&) {
                              const std::scoped_lock lock{mutex};
                              call_times.push_back(std::chrono::steady_clock::now());
                              return http::Response{};
                            }}};
  const Process node = start_node(http_options);
  ASSERT_TRUE(wait_until([&] { return list_entries().empty(); }));
  const std::scoped_lock lock{mutex};
  EXPECT_LE(std::ranges::lower_bound(call_times, call_times.front() + 1s) - call_times.begin(), rate + 1);
}

}  // namespace
}  // namespace layby::test
