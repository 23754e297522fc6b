#include <atomic>
#include <csignal>

#include "core/mutex.hpp"
#include "core/time.hpp"
#include "http/client.hpp"
#include "http/server.hpp"
#include "ops/alerts/signature.hpp"
#include "ops/formats/formats.hpp"
#include "support/kafka_proxy.hpp"
#include "system/system_fixture.hpp"

namespace layby::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr const char* webhook_secret = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";

/// A webhook that echoes the request path in its error responses.
class WebhookReceiver {
 public:
  [[nodiscard]] std::string url() const { return server_.get_url() + "/private-path?private-query"; }

  std::vector<http::Request> get_attempts() {
    const core::Lock lock{mutex_};
    return attempts_;
  }
  /// Returns "KIND:COUNT " for each alert in the accepted requests.
  std::string get_accepted_alerts() {
    const core::Lock lock{mutex_};
    return accepted_alerts_;
  }
  [[nodiscard]] bool wait_for_alert(const std::string& alert) {
    return wait_until([&] { return get_accepted_alerts().contains(alert); });
  }

  std::atomic<bool> is_failing = false;

 private:
  http::Response receive(const http::Request& request) {
    const core::Lock lock{mutex_};
    attempts_.push_back(request);
    if (is_failing) return {.status = 500, .body = request.target};
    const auto body = boost::json::parse(request.body);
    for (const auto& alert : body.at_pointer("/data/alerts").as_array()) {
      accepted_alerts_ += get_string_field(alert, "kind") + ":" + std::to_string(alert.at("count").as_int64()) + " ";
    }
    return {};
  }

  core::Mutex mutex_;
  std::vector<http::Request> attempts_ LAYBY_GUARDED_BY(mutex_);
  std::string accepted_alerts_ LAYBY_GUARDED_BY(mutex_);
  http::Server server_{{}, http::RequestHandler{[this](const http::Request& request) { return receive(request); }}};
};

class Monitoring : public SystemFixture {
 protected:
  void produce(int key_count, const std::string& value) const {
    std::vector<Record> records;
    records.reserve(key_count);
    for (int key = 0; key < key_count; ++key) records.push_back({topic, value + std::to_string(key), value});
    broker().produce(records);
  }
  [[nodiscard]] Process start_replica(const std::string& address) const {
    ProcessOptions options = operator_environment;
    options.environment.insert({{"LAYBY_ALERT", receiver.url()}, {"LAYBY_ALERT_SECRET", webhook_secret}});
    return Process{make_layby_command({"ops", "--listen", address, "--context", context, "--lease", "3s", "--log-level",
                                       "debug", "--public-url", "https://example.test/layby/"},
                                      broker_arguments),
                   options};
  }
  [[nodiscard]] static http::Response send_get(const std::string& address, const std::string& path,
                                               const http::Fields& headers = {}) {
    const auto result =
        http::Client{http::parse_url("http://" + address)}.send_and_wait({.target = path, .headers = headers}, 60s);
    return result.kind == http::Result::Kind::responded ? result.response : http::Response{0};
  }
  [[nodiscard]] testing::AssertionResult wait_for_sample(const std::string& address, const std::string& sample) const {
    std::string body;
    const http::Fields token{{"Authorization", "Bearer " + operator_environment.environment.at("LAYBY_TOKEN")}};
    const bool is_found =
        wait_until([&] { return (body = send_get(address, "/metrics", token).body).contains("\n" + sample + "\n"); });
    return testing::AssertionResult{is_found} << body;
  }

  WebhookReceiver receiver;
  std::string label = "{subscription=\"" + service + "/default\"";
  std::string node_address = "127.0.0.1:" + std::to_string(reserve_port());
};
LAYBY_ON_BOTH_BROKERS(Monitoring);

TEST_P(Monitoring, AlertSurvivesWebhookFailureAndFailoverAndIsDeliveredOnce) {
  produce(40, "bad");
  for (const auto& spec : ops::Topics{backend().get_names(), context}.get_specs()) backend().create_topic(spec);
  ASSERT_EQ(run_process(make_run_command({"--exec", "exit 65", "--shards", "1", "--until-idle"})).status, 0);
  receiver.is_failing = true;
  const Process first = start_replica(ops_address);
  ASSERT_TRUE(wait_for_sample(ops_address, "layby_ops_leader 1"));
  const std::string second_address = "127.0.0.1:" + std::to_string(reserve_port());
  const Process second = start_replica(second_address);
  ASSERT_TRUE(wait_until([&] { return receiver.get_attempts().size() >= 2; }));
  EXPECT_TRUE(wait_for_sample(second_address, "layby_ops_parked_keys" + label + ",status=\"unrecoverable\"} 40"));
  EXPECT_TRUE(wait_for_sample(second_address, "layby_ops_alert_attempts_total{result=\"failed\"} 0"));
  EXPECT_EQ(send_get(second_address, "/metrics").status, 401);

  first.send_signal(SIGKILL);
  const std::string log = first.wait().err;
  receiver.is_failing = false;
  ASSERT_TRUE(wait_for_sample(second_address, "layby_ops_alert_waiting_seconds 0"));
  EXPECT_EQ(receiver.get_accepted_alerts(), "rejected:40 ");
  EXPECT_THAT(log + second.read_stderr(),
              AllOf(HasSubstr("answered 500"), Not(HasSubstr("private")), Not(HasSubstr("MfKQ"))));

  const auto attempts = receiver.get_attempts();
  for (const http::Request& attempt : attempts) {
    EXPECT_EQ(attempt.target, "/private-path?private-query");
    const Time sent{std::chrono::seconds{std::stoll(std::string{attempt.find_header("webhook-timestamp").value()})}};
    const auto expected = ops::make_webhook_headers(attempts[0].find_header("webhook-id").value(), sent, attempt.body,
                                                    std::vector{ops::WebhookSecret::parse(webhook_secret)});
    EXPECT_THAT(attempt.headers, testing::IsSupersetOf(expected));
  }
  EXPECT_THAT(attempts[0].body, HasSubstr("https://example.test/layby/entries?"));
  EXPECT_NE(attempts.front().find_header("webhook-timestamp"), attempts.back().find_header("webhook-timestamp"));
}

class EmbeddedMonitoring : public Monitoring {};
LAYBY_ON_EMBEDDED(EmbeddedMonitoring);

TEST_P(EmbeddedMonitoring, AnOutageAndSilenceAreAlerted) {
  produce(1, "any");
  const Process ops_process = start_replica(ops_address);
  const Process node{
      make_run_command({"--exec", "exit 69", "--shards", "1", "--scan-interval", "200ms", "--metrics", node_address})};
  EXPECT_TRUE(receiver.wait_for_alert("outage:1"));
  EXPECT_TRUE(wait_for_sample(node_address, "layby_shards_in_outage" + label + "} 1"));
  node.send_signal(SIGKILL);
  EXPECT_TRUE(receiver.wait_for_alert("silent:1"));
  EXPECT_TRUE(wait_for_sample(ops_address, "layby_ops_shards_silent" + label + "} 1"));
}

TEST_P(EmbeddedMonitoring, AnOpsWithoutAWebhookKeepsNoKeyInUnsentAlerts) {
  const auto read_stored_alerts = [&] {
    std::string latest;
    for (const Record& record : read_all(ops::Topics{backend().get_names(), context}.log.topic)) {
      if (record.key == "alerts") latest = record.value.value();
    }
    return latest;
  };
  produce(1, "bad");
  receiver.is_failing = true;
  const Process alerting = start_replica(ops_address);
  ASSERT_TRUE(wait_for_sample(ops_address, "layby_ops_leader 1"));
  ASSERT_EQ(run_process(make_run_command({"--exec", "exit 65", "--until-idle"})).status, 0);
  ASSERT_TRUE(wait_until([&] { return read_stored_alerts().contains("bad0"); }));
  alerting.send_signal(SIGTERM);
  ASSERT_EQ(alerting.wait().status, 0);
  start_ops();
  EXPECT_TRUE(wait_until([&] { return !read_stored_alerts().contains("bad0"); }));
}

TEST_P(EmbeddedMonitoring, NodeExportsCountersAndStandbyIsReady) {
  produce(5, "good");
  produce(2, "bad");
  produce(2, "bad");
  const Strings handler{"--exec", "! grep -q bad", "--shards", "1", "--attempts", "2", "--backoff", "1h"};
  Strings command = make_run_command(handler);
  command.insert(command.end(), {"--metrics", node_address});
  const Process node{command};
  for (const std::string& sample :
       {"layby_handled_total" + label + "} 5", "layby_failures_total" + label + ",verdict=\"retry\"} 4",
        "layby_parkings_total" + label + "} 2", "layby_parked_keys" + label + "} 2",
        "layby_held_records" + label + "} 4", "layby_lag_records" + label + "} 0",
        "layby_shards_owned" + label + "} 1"}) {
    ASSERT_TRUE(wait_for_sample(node_address, sample)) << sample;
  }
  for (const std::string name : {"sampled_call", "commit"}) {
    const std::string count = "layby_" + name + "_duration_seconds_count" + label + "} ";
    EXPECT_THAT(send_get(node_address, "/metrics").body, AllOf(HasSubstr(count), Not(HasSubstr(count + "0"))));
  }

  command.back() = "127.0.0.1:" + std::to_string(reserve_port());
  const Process standby{command};
  EXPECT_TRUE(wait_until([&] { return send_get(command.back(), "/readyz").status == 200; }));
  EXPECT_TRUE(wait_for_sample(command.back(), "layby_shards_owned" + label + "} 0"));
}

TEST_P(EmbeddedMonitoring, ANodeWhoseHandlerIsDownIsAliveButNotReady) {
  const Process node{make_run_command({"--http", "http://" + ops_address, "--metrics", node_address})};
  EXPECT_TRUE(wait_until([&] { return send_get(node_address, "/readyz").body == "the handler is not ready\n"; }));
  EXPECT_EQ(send_get(node_address, "/readyz").status, 503);
  EXPECT_EQ(send_get(node_address, "/healthz").status, 200);
  const http::Server handler{{.listen = ops_address},
                             http::RequestHandler{[](const auto&) { return http::Response{}; }}};
  EXPECT_TRUE(wait_until([&] { return send_get(node_address, "/readyz").status == 200; }));
}

TEST_P(EmbeddedMonitoring, EveryLogLineIsJsonOnRequest) {
  broker().produce(std::vector<Record>{{topic, "a\"\n\x1b", "bad"}});
  const JsonLines lines = parse_json_lines(
      run_process(make_run_command({"--exec", "exit 65", "--until-idle", "--log-format", "json"})).err);
  const auto warning = std::ranges::find_if(lines, [&](const auto& line) {
    return get_string_field(line, "message").starts_with(service + "/default: parked");
  });
  ASSERT_NE(warning, lines.end());
  EXPECT_THAT(get_string_field(*warning, "message"), HasSubstr(R"(parked the key 'a"\n\x1b)"));
  EXPECT_EQ(warning->at("level"), "warning");
  EXPECT_NO_THROW(core::parse_time(get_string_field(*warning, "time")));
  EXPECT_EQ(parse_json_lines(run_process(make_run_command({"--log-format", "json"})).err).at(0).at("level"), "error");
}

class MonitoringOnKafka : public Monitoring {};
LAYBY_ON_KAFKA(MonitoringOnKafka);

TEST_P(MonitoringOnKafka, ANodeWithoutItsBrokerIsAliveButNotReady) {
  KafkaProxy proxy;
  broker_arguments = {"-b", proxy.address()};
  const Process node{make_run_command({"--exec", "true", "--shards", "1", "--lease", "2s", "--metrics", node_address})};
  ASSERT_TRUE(wait_until([&] { return send_get(node_address, "/readyz").status == 200; })) << node.read_stderr();
  proxy.hold();
  EXPECT_TRUE(wait_until([&] { return send_get(node_address, "/readyz").status == 503; }));
  EXPECT_EQ(send_get(node_address, "/healthz").status, 200);
  proxy.restore();
  EXPECT_TRUE(wait_until([&] { return send_get(node_address, "/readyz").status == 200; }));
}

TEST_P(MonitoringOnKafka, OpsCountsLostLeaderships) {
  KafkaProxy proxy;
  broker_arguments = {"-b", proxy.address()};
  const Process ops_process = start_replica(ops_address);
  ASSERT_TRUE(wait_for_sample(ops_address, "layby_ops_ready 1"));
  EXPECT_TRUE(wait_for_sample(ops_address, "layby_ops_leaderships_lost_total 0"));
  proxy.hold();
  EXPECT_TRUE(wait_for_sample(ops_address, "layby_ops_leaderships_lost_total 1"));
  proxy.restore();
}

}  // namespace
}  // namespace layby::test
