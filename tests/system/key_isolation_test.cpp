// `layby run` in front of handlers that throttle, fail or hang on some keys.
#include <algorithm>
#include <chrono>
#include <csignal>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/mutex.hpp"
#include "http/server.hpp"
#include "system/system_fixture.hpp"

namespace layby::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// An HTTP handler whose response depends on the record's value. Thread-safe.
class ScriptedEndpoint {
 public:
  /// None leaves the request open.
  using Script = std::function<std::optional<http::Response>(const http::Request&)>;

  void set_script(Script script) {
    const core::Lock lock{mutex_};
    script_ = std::move(script);
  }

  [[nodiscard]] std::size_t count_calls(const std::string& value_prefix) {
    const core::Lock lock{mutex_};
    return std::ranges::count_if(values_, [&](const std::string& value) { return value.starts_with(value_prefix); });
  }

  void complete_open_requests() {
    const core::Lock lock{mutex_};
    for (const http::Respond& respond : std::exchange(open_requests_, {})) respond({.status = 204});
  }

  [[nodiscard]] std::string url() const { return server_.get_url(); }

 private:
  void handle(const http::Request& request, http::Respond respond) {
    const core::Lock lock{mutex_};
    values_.push_back(request.body);
    if (auto response = script_(request)) return respond(std::move(*response));
    open_requests_.push_back(std::move(respond));
  }

  core::Mutex mutex_;
  Script script_ LAYBY_GUARDED_BY(mutex_);
  std::vector<std::string> values_ LAYBY_GUARDED_BY(mutex_);
  std::vector<http::Respond> open_requests_ LAYBY_GUARDED_BY(mutex_);
  http::Server server_{{}, http::AsyncRequestHandler{std::bind_front(&ScriptedEndpoint::handle, this)}};
};

class KeyIsolation : public SystemFixture {
 protected:
  /// One record for each of `count` new keys; each value is its key.
  void produce_keys(const std::string& prefix, int count) {
    std::vector<Record> records;
    for (int index = 0; index < count; ++index) {
      const std::string key = prefix + std::to_string(next_key_number_++);
      records.push_back({.topic = topic, .key = key, .value = key});
    }
    broker().produce(records);
  }

  /// Values that start with "bad" get `response`, and all others 204.
  void set_bad_key_response(const std::optional<http::Response>& response) {
    endpoint.set_script([response](const http::Request& request) {
      return request.body.starts_with("bad") ? response : http::Response{.status = 204};
    });
  }

  [[nodiscard]] Strings make_node_command(Strings options = {}) const {
    options.insert(options.end(), {"--http", endpoint.url()});
    return make_run_command(options);
  }

  /// The limit is far below the waits and timeouts that the tests choose.
  [[nodiscard]] bool delivers_healthy_keys(int count = 40) {
    const std::size_t expected_count = endpoint.count_calls("healthy") + count;
    produce_keys("healthy", count);
    return wait_until([&] { return endpoint.count_calls("healthy") >= expected_count; }, 30s);
  }

  [[nodiscard]] std::string get_status() const { return run_client_command({"status", "--json"}).out; }

  ScriptedEndpoint endpoint;

 private:
  int next_key_number_ = 0;
};
LAYBY_ON_BOTH_BROKERS(KeyIsolation);

TEST_P(KeyIsolation, AThrottledKeyWaitsAloneAcrossARestartUntilResume) {
  start_ops();
  endpoint.set_script([](const http::Request& request) {
    if (!request.body.starts_with("bad")) return http::Response{.status = 204};
    return http::Response{request.body == "bad0" ? 429 : 500, {{"Retry-After", "600"}}};
  });
  produce_keys("bad", 2);
  {
    const Process node{make_node_command()};
    ASSERT_TRUE(wait_until([&] { return endpoint.count_calls("bad") >= 2; }));
    ASSERT_TRUE(delivers_healthy_keys());
    ASSERT_TRUE(wait_until([&] { return list_entries({"--status", "scheduled"}).size() == 2; }));
    EXPECT_FALSE(list_entries()[0].at("next_retry_at").is_null());
    node.send_signal(SIGTERM);
    ASSERT_EQ(node.wait().status, 0);
  }

  const Process node{make_node_command()};
  ASSERT_TRUE(delivers_healthy_keys());
  EXPECT_EQ(endpoint.count_calls("bad"), 2U);

  set_bad_key_response(http::Response{.status = 204});
  ASSERT_EQ(run_client_command({"resume", service}).status, 0);
  EXPECT_TRUE(wait_until([&] { return list_entries().empty(); }));
}

TEST_P(KeyIsolation, KeysThatAreAlwaysUnavailableAreExhaustedWhileOthersSucceed) {
  start_ops();
  set_bad_key_response(http::Response{.status = 403});
  produce_keys("bad", 200);
  const Process node{make_node_command({"--max-retries", "2", "--backoff", "50ms"})};
  EXPECT_TRUE(
      wait_until([&] { return delivers_healthy_keys(5) && list_entries({"--status", "exhausted"}).size() == 200; }));
}

TEST_P(KeyIsolation, FreshKeysThatHangLeaveCallsForHealthyOnes) {
  set_bad_key_response(std::nullopt);
  produce_keys("bad", 200);
  const Process node{make_node_command({"--timeout", "10m"})};
  ASSERT_TRUE(wait_until([&] { return endpoint.count_calls("bad") >= 48; }));
  for (int round = 0; round < 5; ++round) ASSERT_TRUE(delivers_healthy_keys(1));
  EXPECT_TRUE(delivers_healthy_keys(200));
}

TEST_P(KeyIsolation, RetriesThatHangLeaveCallsForHealthyKeys) {
  set_bad_key_response(http::Response{.status = 500});
  produce_keys("bad", 100);
  const Strings options{"--timeout", "10m", "--outage-after", "0", "--backoff", "1s", "--max-backoff", "1s"};
  Strings until_idle = options;
  until_idle.emplace_back("--until-idle");
  ASSERT_THAT(run_process(make_node_command(until_idle)).out, HasSubstr("parked 100"));

  set_bad_key_response(std::nullopt);
  const std::size_t earlier_call_count = endpoint.count_calls("bad");
  const Process node{make_node_command(options)};
  ASSERT_TRUE(wait_until([&] { return endpoint.count_calls("bad") >= earlier_call_count + 32; }));
  EXPECT_TRUE(
      wait_until([&] { return !delivers_healthy_keys() || endpoint.count_calls("bad") >= earlier_call_count + 100; }));
  EXPECT_TRUE(delivers_healthy_keys());
}

TEST_P(KeyIsolation, ARejectionEndsAnOutageThatParkedNothing) {
  start_ops();
  set_bad_key_response(http::Response{.status = 503, .body = "down"});
  produce_keys("bad", 400);
  const Process node{make_node_command()};
  ASSERT_TRUE(wait_until([&] { return get_status().contains("HTTP 503"); }));
  EXPECT_THAT(list_entries(), testing::IsEmpty());

  set_bad_key_response(http::Response{.status = 422});
  EXPECT_TRUE(wait_until([&] { return list_entries({"--status", "unrecoverable"}).size() == 400; }));
  EXPECT_TRUE(wait_until([&] { return !get_status().contains("HTTP 503"); }));
}

TEST_P(KeyIsolation, AHandlerThatRejectsEverythingPausesIntake) {
  start_ops();
  set_bad_key_response(http::Response{307, {{"Location", "/orders/"}}});
  produce_keys("bad", 1200);
  const ProcessResult result = run_process(make_node_command({"--until-idle"}));
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, AllOf(HasSubstr("HTTP 307"), HasSubstr("Location: /orders/")));

  const Process node{make_node_command()};
  ASSERT_TRUE(wait_until([&] { return get_status().contains("Location: /orders/"); }));
  EXPECT_TRUE(wait_until([&] { return list_entries().size() == 1000; }));
  ASSERT_EQ(run_client_command({"resume", service}).status, 0);
  EXPECT_TRUE(wait_until([&] { return list_entries().size() == 1200; }));
  EXPECT_TRUE(wait_until([&] { return !get_status().contains("Location"); }));
}

TEST_P(KeyIsolation, ATimedOutRequestKeepsItsKeyBusyUntilItEnds) {
  set_bad_key_response(std::nullopt);
  broker().produce(std::vector<Record>{{.topic = topic, .key = "k", .value = "bad"},
                                       {.topic = topic, .key = "k", .value = "second"}});
  const Process node{make_node_command({"--timeout", "3s", "--backoff", "1ms"})};
  ASSERT_TRUE(wait_until([&] { return testing::Value(node.read_stderr(), HasSubstr("parked the key")); }));
  ASSERT_TRUE(delivers_healthy_keys());
  EXPECT_THAT(node.read_stderr(), HasSubstr("timed out after 3s: 1"));
  EXPECT_EQ(endpoint.count_calls("bad"), 1U);
  EXPECT_EQ(endpoint.count_calls("second"), 0U);

  endpoint.complete_open_requests();
  EXPECT_TRUE(wait_until([&] { return endpoint.count_calls("second") == 1; }));
  EXPECT_EQ(endpoint.count_calls("bad"), 1U);
}

TEST_P(KeyIsolation, ACommandThatTimesOutIsLoggedAndItsOutputIsNot) {
  produce_keys("slow", 1);
  produce_keys("quick", 1);
  const ProcessResult result = run_process(make_run_command(
      {"--until-idle", "--timeout", "2s", "--exec", "echo a@b.example >&2; grep -q quick || exec sleep 600"}));
  EXPECT_EQ(result.out, "handled 1, parked 1, held 1\n");
  EXPECT_THAT(result.err, AllOf(HasSubstr("timed out after 2s: 1"), Not(HasSubstr("a@b.example"))));
}

TEST_P(KeyIsolation, TheNodeLogsTheCauseAndNotTheResponseBody) {
  set_bad_key_response(http::Response{.status = 422, .body = "a@b.example is invalid"});
  produce_keys("bad", 1);
  EXPECT_THAT(run_process(make_node_command({"--until-idle"})).err,
              AllOf(HasSubstr("HTTP 422"), Not(HasSubstr("a@b.example"))));
}

}  // namespace
}  // namespace layby::test
