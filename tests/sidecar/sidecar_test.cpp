#include <csignal>
#include <fstream>
#include <set>

#include <boost/algorithm/string/replace.hpp>

#include "http/client.hpp"
#include "system/system_fixture.hpp"

namespace layby::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;

std::size_t count_occurrences(const std::string& text, std::string_view part) {
  std::size_t count = 0;
  for (std::size_t position = 0; (position = text.find(part, position)) != std::string::npos; position += part.size()) {
    ++count;
  }
  return count;
}

/// The pod of examples/kubernetes as two local processes. One counted failure parks a key, and one more exhausts it.
class Sidecar : public SystemFixture {
 protected:
  Sidecar() { (void)temp_directory().write("handled", ""); }

  void start_layby() {
    const std::string properties =
        temp_directory().write("client.properties", "bootstrap.servers=" + get_kafka_address());
    std::ifstream example{LAYBY_SOURCE_DIR "/examples/kubernetes/sidecar.yaml"};
    Strings arguments{"run", "--attempts=1", "--max-retries=1", "--backoff=100ms", "--context=" + context};
    for (std::string line; std::getline(example, line);) {
      if (!line.contains("- --")) continue;
      std::string option = line.substr(line.find("--"));
      for (const auto& [placeholder, replacement] : {std::pair{"/etc/kafka/client.properties", properties},
                                                     {"=shop", "=" + service},
                                                     {"=orders", "=" + topic},
                                                     {"127.0.0.1:8080", app_address},
                                                     {"0.0.0.0:9420", metrics_address}}) {
        boost::replace_all(option, placeholder, replacement);
      }
      arguments.push_back(option);
    }
    layby = std::make_unique<Process>(make_layby_command(arguments));
  }

  void start_app(const char* mode = "healthy") {
    app.reset();
    app = std::make_unique<Process>(Strings{LAYBY_SIDECAR_APP, app_address, log_path, mode});
  }

  [[nodiscard]] int get_http_status(const std::string& path) const {
    const auto result = http::Client{http::parse_url("http://" + metrics_address + path)}.send_and_wait({}, 5s);
    return result.kind == http::Result::Kind::responded ? result.response.status : 0;
  }

  /// The next records of 20 keys, with values such as "k3/7".
  void produce_round() {
    std::vector<Record> records;
    for (int key = 0; key < key_count; ++key) {
      const std::string name = "k" + std::to_string(key);
      records.push_back({.topic = topic, .key = name, .value = name + "/" + std::to_string(round_count)});
    }
    broker().produce(records);
    ++round_count;
  }
  void produce(const std::string& value) { broker().produce(std::vector{Record{topic, value, value}}); }

  [[nodiscard]] std::size_t count_handled_values() const {
    std::istringstream lines{read_file(log_path)};
    return std::set<std::string>{std::istream_iterator<std::string>{lines}, {}}.size();
  }

  /// Stops layby once the app has all the rounds and `extra_count` other values, and returns what the ledger then
  /// holds.
  std::string stop_and_verify(int extra_count) {
    EXPECT_TRUE(wait_until([&] {
      return std::cmp_equal(count_handled_values(), round_count * key_count + extra_count);
    })) << layby->read_stderr();
    layby->send_signal(SIGTERM);
    EXPECT_EQ(layby->wait().status, 0);

    std::map<std::string, int> next_rounds;
    std::istringstream lines{read_file(log_path)};
    for (std::string value; lines >> value;) {
      const std::size_t slash = value.find('/');
      if (slash == std::string::npos) continue;
      int& expected = next_rounds[value.substr(0, slash)];
      const int round = std::stoi(value.substr(slash + 1));
      EXPECT_LE(round, expected) << value << " came before an earlier record of its key";
      expected = std::max(expected, round + 1);
    }
    return run_process(make_run_command({"--until-idle", "--exec", "exit 65"})).out;
  }

  static constexpr int key_count = 20;
  int round_count = 0;
  std::string log_path = temp_directory().path() / "handled";
  std::string app_address = "127.0.0.1:" + std::to_string(reserve_port());
  std::string metrics_address = "127.0.0.1:" + std::to_string(reserve_port());
  std::unique_ptr<Process> layby;
  std::unique_ptr<Process> app;
};
LAYBY_ON_KAFKA(Sidecar);

TEST_P(Sidecar, WaitsForItsAppAndPassesTheStartupProbeMeanwhile) {
  produce_round();
  start_layby();
  ASSERT_TRUE(wait_until([&] { return layby->read_stderr().contains("takes no shards"); })) << layby->read_stderr();
  EXPECT_EQ(get_http_status("/healthz"), 200);
  EXPECT_EQ(get_http_status("/readyz"), 503);

  start_app();
  EXPECT_TRUE(wait_until([&] { return get_http_status("/readyz") == 200; }));
  EXPECT_EQ(stop_and_verify(0), "handled 0, parked 0, held 0\n");
  EXPECT_THAT(layby->read_stderr(), Not(HasSubstr(": parked")));
}

class Shutdown : public Sidecar {
 protected:
  /// Stops the pod while a healthy key's call and a parked key's last retry are open.
  void expect_no_retry_spent(const char* mode, const std::function<void()>& stop) {
    start_app(mode);
    start_layby();
    produce("flaky");
    produce("slow");
    ASSERT_TRUE(wait_until([&] { return count_occurrences(app->read_stdout(), "stalled") == 2; }))
        << layby->read_stderr();
    for (int round = 0; round < 10; ++round) produce_round();
    stop();
    const ProcessResult stopped = layby->wait();
    EXPECT_EQ(stopped.status, 0);
    EXPECT_EQ(count_occurrences(stopped.err, ": parked"), 1U) << stopped.err;
    (void)app->wait();

    start_layby();
    start_app();
    EXPECT_EQ(stop_and_verify(2), "handled 0, parked 0, held 0\n");
  }

  void stop_both() const {
    app->send_signal(SIGTERM);
    layby->send_signal(SIGTERM);
  }
};
LAYBY_ON_KAFKA(Shutdown);

TEST_P(Shutdown, BothAtOnceWithAnAppThatDropsItsCalls) {
  expect_no_retry_spent("stalling", [&] { stop_both(); });
}

TEST_P(Shutdown, BothAtOnceWithAnAppThatFailsItsCalls) {
  expect_no_retry_spent("failing", [&] { stop_both(); });
}

TEST_P(Shutdown, TheAppFirstAsWithANativeSidecar) {
  expect_no_retry_spent("stalling", [&] {
    app->send_signal(SIGTERM);
    ASSERT_TRUE(wait_until([&] { return layby->read_stderr().contains("takes no shards"); }));
    layby->send_signal(SIGTERM);
  });
}

TEST_P(Sidecar, AnAppThatKeepsCrashingParksNothing) {
  start_layby();
  for (int crash = 0; crash < 6; ++crash) {
    const std::size_t initial_count = count_handled_values();
    start_app();
    for (int round = 0; round < 3; ++round) produce_round();
    ASSERT_TRUE(wait_until([&] { return count_handled_values() >= initial_count + 25; })) << layby->read_stderr();
    app.reset();
    std::this_thread::sleep_for(100ms);  // The minimum restart time of a container.
  }
  start_app();
  EXPECT_EQ(stop_and_verify(0), "handled 0, parked 0, held 0\n");
  EXPECT_THAT(layby->read_stderr(), Not(HasSubstr(": parked")));
}

TEST_P(Sidecar, AnAppThatCrashesOnEverySecondRecordParksNothing) {
  produce_round();
  start_layby();
  for (int start = 0; start < 12 && count_handled_values() < key_count - 2; ++start) {
    start_app("leaking");
    ASSERT_TRUE(wait_until([&] { return !app->is_running() || count_handled_values() == key_count; }))
        << layby->read_stderr();
    std::this_thread::sleep_for(100ms);
  }
  start_app();
  EXPECT_EQ(stop_and_verify(0), "handled 0, parked 0, held 0\n");
}

TEST_P(Sidecar, OnlyTheRecordThatCrashesTheAppParks) {
  produce_round();
  produce("killer");
  start_layby();
  for (int start = 0; start < 15 && count_occurrences(layby->read_stderr(), ": parked") == 0; ++start) {
    produce_round();
    start_app();
    ASSERT_TRUE(
        wait_until([&] { return !app->is_running() || count_occurrences(layby->read_stderr(), ": parked") > 0; }));
    std::this_thread::sleep_for(100ms);
  }
  start_app();
  EXPECT_EQ(stop_and_verify(0), "handled 0, parked 1, held 1\n");
  EXPECT_THAT(layby->read_stderr(), HasSubstr("parked the key 'killer': the handler died each time"));
}

}  // namespace
}  // namespace layby::test
