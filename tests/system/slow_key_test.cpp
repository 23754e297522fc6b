#include <algorithm>
#include <chrono>
#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "ledger/topics.hpp"
#include "ops/formats/formats.hpp"
#include "subscription/node_fixture.hpp"
#include "system/system_fixture.hpp"

namespace layby::test {
namespace {

class SlowKeyStatus : public SystemFixture {
 protected:
  /// The number of record keys in `name` whose latest value contains `text`.
  [[nodiscard]] std::ptrdiff_t count_live_records(const std::string& name, const std::string& text) const {
    std::map<std::string, std::string> latest_values;
    for (const Record& record : read_all(name)) latest_values[record.key.value_or("")] = record.value.value_or("");
    return std::ranges::count_if(latest_values, [&](const auto& record) { return record.second.contains(text); });
  }
};
LAYBY_ON_BOTH_BROKERS(SlowKeyStatus);

TEST_P(SlowKeyStatus, ShowsTheTrueLagAndTheKeyUntilItIsErased) {
  start_ops();
  const std::string slow_key = "ann@example.com";
  std::vector<Record> records(10, {.topic = topic, .key = slow_key, .value = "slow", .partition = 0});
  for (int index = 0; index < 1000; ++index) {
    records.push_back({.topic = topic, .key = std::to_string(index), .value = "quick", .partition = 0});
  }
  broker().produce(records);

  std::vector<Completion> open_calls;
  const AsyncHandler handler = [&](const Delivery& delivery, Completion completion) {
    if (delivery.key() != slow_key) return completion(ok());
    open_calls.push_back(std::move(completion));
  };
  subscription::RunningNode node{connect(),
                                 service,
                                 {.topics = {topic}, .start = earliest, .timeout = std::chrono::hours{1}},
                                 handler,
                                 {.context = context, .drain_timeout = Duration{1}}};
  const std::string expected = "slow key " + slow_key + ": 10 unfinished, from " + topic + " [0] offset 0";
  ASSERT_TRUE(wait_until([&] { return run_client_command({"status"}).out.contains(expected); }));
  ASSERT_TRUE(
      wait_until([&] { return parse_json_lines(run_client_command({"status", "--json"}).out).at(0).at("lag") == 10; }));
  EXPECT_EQ(node.get_metrics().at(0).lag, 10);
  const std::string commands = ledger::get_ops_commands_topic({}, context);
  EXPECT_EQ(count_live_records(layby::ops::Topics({}, context).log.topic, slow_key), 0);
  EXPECT_GT(count_live_records(commands, slow_key), 0);

  const ProcessResult erased = run_client_command({"erase", service, "--key", slow_key, "--yes"});
  EXPECT_EQ(erased.status, 0) << erased.err;
  EXPECT_EQ(count_live_records(commands, slow_key), 0);
  EXPECT_TRUE(wait_until([&] { return !run_client_command({"status"}).out.contains(slow_key); }));
}

TEST_P(SlowKeyStatus, ABinaryKeyCanBeErasedAsItIsPrinted) {
  start_ops();
  broker().produce(std::vector<Record>{{.topic = topic, .key = "\xff\xfe", .value = "slow"}});
  std::vector<Completion> open_calls;
  const AsyncHandler handler = [&](const Delivery&, Completion completion) {
    open_calls.push_back(std::move(completion));
  };
  const subscription::RunningNode node{connect(),
                                       service,
                                       {.topics = {topic}, .start = earliest, .timeout = std::chrono::hours{1}},
                                       handler,
                                       {.context = context, .drain_timeout = Duration{1}}};
  ASSERT_TRUE(wait_until([&] { return run_client_command({"status"}).out.contains("slow key 0xfffe"); }));
  const ProcessResult erased = run_client_command({"erase", service, "--key", "0xfffe", "--yes"});
  EXPECT_EQ(erased.status, 0) << erased.err;
}

}  // namespace
}  // namespace layby::test
