#include <csignal>
#include <format>
#include <map>
#include <set>

#include "core/mutex.hpp"
#include "http/server.hpp"
#include "system/system_fixture.hpp"

namespace layby::test {
namespace {

constexpr int key_count = 1000;
constexpr int records_per_key = 100;
constexpr int failing_key_count = 10;

std::string format_key(int key) { return std::format("order-{}", key); }
/// Returns the index of the failing record of `key`, or -1 if none fails.
int get_failing_index(int key) { return key < failing_key_count ? 5 + key * 9 : -1; }

/// The service's HTTP handler. A body is "KEY RECORD".
class OrderEndpoint {
 public:
  [[nodiscard]] std::string url() const { return server_.get_url(); }

  void stop_failing() {
    const core::Lock lock{mutex_};
    is_fixed_ = true;
  }
  /// For each key, the records that succeeded, in the order of their first success.
  std::map<int, std::vector<int>> get_handled() {
    const core::Lock lock{mutex_};
    return handled_;
  }
  [[nodiscard]] bool wait_for_handled_count(std::size_t count) {
    return wait_until(
        [&] {
          const core::Lock lock{mutex_};
          return ids_.size() >= count;
        },
        std::chrono::seconds{200});
  }
  int get_duplicate_count() {
    const core::Lock lock{mutex_};
    return duplicate_count_;
  }

 private:
  http::Response handle(const http::Request& request) {
    int key = 0;
    int record = 0;
    std::istringstream{request.body} >> key >> record;
    EXPECT_EQ(request.find_header("layby-key"), format_key(key));
    const core::Lock lock{mutex_};
    if (!is_fixed_ && record == get_failing_index(key))
      return {.status = 500, .body = std::format("no price for item {}", key)};
    if (ids_.emplace(*request.find_header("ce-id")).second) {
      handled_[key].push_back(record);
    } else {
      ++duplicate_count_;
    }
    return {.status = 204};
  }

  core::Mutex mutex_;
  bool is_fixed_ LAYBY_GUARDED_BY(mutex_) = false;
  std::set<std::string> ids_ LAYBY_GUARDED_BY(mutex_);
  std::map<int, std::vector<int>> handled_ LAYBY_GUARDED_BY(mutex_);
  int duplicate_count_ LAYBY_GUARDED_BY(mutex_) = 0;
  http::Server server_{{},
                       http::AsyncRequestHandler{[this](const http::Request& request, const http::Respond& respond) {
                         respond(handle(request));
                       }}};
};

class OrderProcessing : public SystemFixture {
 protected:
  void produce_orders() {
    std::string lines;
    for (int record = 0; record < records_per_key; ++record) {
      for (int key = 0; key < key_count; ++key) lines += std::format("{}:{} {}\n", format_key(key), key, record);
    }
    const Strings command = is_on_kafka()
                                ? Strings{"kcat", "-P",  "-F", "none", "-b", get_kafka_address(),
                                          "-t",   topic, "-K", ":",    "-X", "enable.idempotence=true"}
                                : make_layby_command({"produce", "--topic", topic, "-K", ":"}, get_broker_flags());
    const ProcessResult produced = run_process(command, {.input = lines});
    ASSERT_EQ(produced.status, 0) << produced.err;
  }

  std::unique_ptr<Process> start_node(const Strings& extra_options = {"--lease", "3s"}) {
    Strings options{"--http", endpoint.url(), "--backoff", "1h"};
    options.insert(options.end(), extra_options.begin(), extra_options.end());
    return std::make_unique<Process>(make_run_command(options));
  }

  /// Waits until all other records are handled and ops lists the failing keys with all their held records. Returns the
  /// entry ids by key.
  std::map<int, std::string> expect_ten_parked() {
    std::map<std::string, std::pair<std::string, std::int64_t>> expected;
    std::size_t handled_count = std::size_t{key_count} * records_per_key;
    for (int key = 0; key < failing_key_count; ++key) {
      handled_count -= records_per_key - get_failing_index(key);
      expected[format_key(key)] = {std::format("HTTP 500: no price for item {}", key),
                                   records_per_key - get_failing_index(key)};
    }
    EXPECT_TRUE(endpoint.wait_for_handled_count(handled_count));
    decltype(expected) listed;
    std::map<int, std::string> ids;
    EXPECT_TRUE(wait_until([&] {
      listed.clear();
      for (const auto& line : list_entries()) {
        listed[get_string_field(line, "key")] = {get_string_field(line, "reason"), line.at("held").as_int64()};
        ids[std::stoi(get_string_field(line, "key").substr(6))] = get_string_field(line, "id");
      }
      return listed == expected;
    }));
    EXPECT_EQ(listed, expected);
    return ids;
  }

  void expect_all_in_order(int skipped_key = -1) {
    auto handled = endpoint.get_handled();
    for (int key = 0; key < key_count; ++key) {
      std::vector<int> expected;
      for (int record = 0; record < records_per_key; ++record) {
        if (key != skipped_key || record != get_failing_index(key)) expected.push_back(record);
      }
      ASSERT_EQ(handled[key], expected) << format_key(key);
    }
  }

  OrderEndpoint endpoint;
};
LAYBY_ON_BOTH_BROKERS(OrderProcessing);

TEST_P(OrderProcessing, ParksTenKeysSurvivesSigkillThenRetriesNineAndSkipsOne) {
  produce_orders();
  start_ops();
  auto node = start_node();
  std::size_t handled_count = std::size_t{key_count - failing_key_count} * records_per_key;
  for (int key = 0; key < failing_key_count; ++key) handled_count += get_failing_index(key);
  ASSERT_TRUE(endpoint.wait_for_handled_count(handled_count)) << node->read_stderr();
  const auto ids = expect_ten_parked();
  ASSERT_FALSE(HasFailure());
  EXPECT_THAT(run_client_command({"parked", "show", ids.at(3)}).out, testing::HasSubstr("3 32"));

  node->send_signal(SIGKILL);
  EXPECT_EQ(node->wait().status, 128 + SIGKILL);
  node = start_node();
  EXPECT_EQ(expect_ten_parked(), ids);

  endpoint.stop_failing();
  Strings retry{"parked", "retry"};
  for (int key = 1; key < failing_key_count; ++key) retry.push_back(ids.at(key));
  for (const Strings& action : {retry, Strings{"parked", "skip", ids.at(0), "--yes", "--note", "a test order"}}) {
    const ProcessResult done = run_client_command(action);
    EXPECT_EQ(done.status, 0) << done.out << done.err;
  }
  ASSERT_TRUE(endpoint.wait_for_handled_count(key_count * records_per_key - 1)) << node->read_stderr();
  expect_all_in_order(0);

  const JsonLines archive = parse_json_lines(
      run_process(make_layby_command({"consume", "--topic", "layby." + service + ".default.archive", "--exit"},
                                     get_broker_flags()))
          .out);
  ASSERT_EQ(archive.size(), 1U);
  EXPECT_EQ(get_string_field(archive[0].at("record"), "value"), "0 5");
  EXPECT_EQ(get_string_field(archive[0], "note"), "a test order");

  ASSERT_TRUE(wait_until([&] { return list_entries().empty(); }));
  std::map<std::string, std::string> outcomes;
  for (const auto& line : list_entries({"--status", "resolved"}))
    outcomes[get_string_field(line, "id")] = get_string_field(line, "outcome");
  EXPECT_EQ(outcomes.size(), 10U);
  for (const auto& [key, id] : ids) EXPECT_EQ(outcomes[id], key == 0 ? "SKIPPED" : "RETRIED");

  node->send_signal(SIGTERM);
  EXPECT_EQ(node->wait().status, 0);
}

TEST_P(OrderProcessing, KeepsOrderWhileNodesAreKilledAndFrozenUnderLoad) {
  produce_orders();
  start_ops();
  auto first = start_node();
  ASSERT_TRUE(endpoint.wait_for_handled_count(10'000));
  first->send_signal(SIGKILL);
  auto second = start_node();
  ASSERT_TRUE(endpoint.wait_for_handled_count(40'000));
  // A process that freezes inside a write holds the embedded broker's file lock, so there it is killed too.
  second->send_signal(is_on_kafka() ? SIGSTOP : SIGKILL);
  const auto third = start_node();
  ASSERT_TRUE(endpoint.wait_for_handled_count(70'000));
  second->send_signal(SIGCONT);
  expect_ten_parked();

  endpoint.stop_failing();
  const ProcessResult retried = run_client_command({"parked", "retry", "--service", service, "--yes"});
  EXPECT_EQ(retried.status, 0) << retried.out << retried.err;
  ASSERT_TRUE(endpoint.wait_for_handled_count(std::size_t{key_count} * records_per_key));
  expect_all_in_order();
  EXPECT_TRUE(wait_until([&] { return list_entries().empty(); }));
  EXPECT_EQ(second->is_running(), is_on_kafka()) << second->read_stderr();
}

TEST_P(OrderProcessing, SigtermHandoverCausesNoDuplicates) {
  produce_orders();
  endpoint.stop_failing();
  auto node = start_node({});
  for (const std::size_t count : {10'000, 40'000}) {
    ASSERT_TRUE(endpoint.wait_for_handled_count(count));
    auto next = start_node({});
    node->send_signal(SIGTERM);
    EXPECT_EQ(node->wait().status, 0);
    node = std::move(next);
  }
  ASSERT_TRUE(endpoint.wait_for_handled_count(std::size_t{key_count} * records_per_key));
  expect_all_in_order();
  EXPECT_EQ(endpoint.get_duplicate_count(), 0);
}

}  // namespace
}  // namespace layby::test
