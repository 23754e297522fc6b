#include <csignal>
#include <format>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "system/system_fixture.hpp"

namespace layby::test {
namespace {

class JobIsolation : public SystemFixture {
 protected:
  /// Starts a service that rejects every record until `fix_handler`. After that its calls for "hang-*" keys block.
  [[nodiscard]] std::unique_ptr<Process> start_service(const std::string& name, const std::string& source_topic) const {
    const std::string handler =
        std::format("test -e {} || exit 65; case $LAYBY_RECORD_KEY in hang-*) exec sleep 600;; esac",
                    (temp_directory().path() / "fixed").string());
    return std::make_unique<Process>(
        make_layby_command({"run", "--service", name, "--topic", source_topic, "--context", context, "--start",
                            "earliest", "--concurrency", "64", "--timeout", "10m", "--exec", handler},
                           broker_arguments));
  }

  void fix_handler() const { std::ignore = temp_directory().write("fixed", ""); }

  void park_keys(const std::string& source_topic, const std::string& key_prefix, std::size_t key_count) const {
    const std::size_t expected_count = list_entries().size() + key_count;
    std::vector<Record> records;
    records.reserve(key_count);
    for (std::size_t i = 0; i < key_count; ++i) {
      records.push_back({.topic = source_topic, .key = std::format("{}-{}", key_prefix, i), .value = "value"});
    }
    broker().produce(records);
    ASSERT_TRUE(wait_until([&] { return list_entries().size() == expected_count; }));
  }

  [[nodiscard]] std::string start_paced_retry() const {
    return get_string_field(parse_json_lines(run_client_command({"parked", "retry", "--status", "attention", "--rate",
                                                                 "8", "--yes", "--detach", "--json"})
                                                 .out)
                                .at(0),
                            "job");
  }
};
LAYBY_ON_BOTH_BROKERS(JobIsolation);

TEST_P(JobIsolation, OtherKeysAreRetriedWhileEarlierRetriesHang) {
  start_ops();
  const auto node = start_service(service, topic);
  park_keys(topic, "hang", 6);
  park_keys(topic, "healthy", 3);
  fix_handler();
  const std::string job = start_paced_retry();
  EXPECT_TRUE(wait_until(
      [&] { return parse_json_lines(run_client_command({"job", "show", job, "--json"}).out).at(0).at("done") == 3; }));
  EXPECT_EQ(list_entries().size(), 6U);
}

TEST_P(JobIsolation, AStoppedServiceLeavesItsEntriesUnsentAndAnotherFinishes) {
  start_ops();
  const std::string stopped_topic = make_topic(1);
  const auto stopped_node = start_service(make_unique_name("stopped"), stopped_topic);
  const auto node = start_service(service, topic);
  park_keys(stopped_topic, "waiting", 7);
  park_keys(topic, "healthy", 2);
  stopped_node->send_signal(SIGTERM);
  ASSERT_EQ(stopped_node->wait().status, 0);
  fix_handler();

  const std::string job = start_paced_retry();
  ASSERT_TRUE(wait_until(
      [&] { return parse_json_lines(run_client_command({"job", "show", job, "--json"}).out).at(0).at("done") == 2; }));
  ASSERT_EQ(run_client_command({"job", "cancel", job}).status, 0);
  const auto get_results = [&](const Strings& arguments) {
    std::string results;
    for (const auto& line : parse_json_lines(run_client_command(arguments).out))
      results += get_string_field(line, "result") + " ";
    return results;
  };
  EXPECT_EQ(get_results({"job", "entries", job, "--json"}),
            "pending pending pending pending unsent unsent unsent done done ");
  EXPECT_EQ(get_results({"job", "watch", job, "--json", "--wait", "1s"}), "pending pending pending pending done done ");
}

}  // namespace
}  // namespace layby::test
