#include <atomic>

#include "subscription/faulty_backend.hpp"
#include "subscription/node_fixture.hpp"
#include "system/system_fixture.hpp"

namespace layby::test {
namespace {

using namespace std::chrono_literals;
using subscription::RunningNode;

class ViewConsistency : public SystemFixture {
 protected:
  void produce(const std::string& key, const std::string& value) {
    broker().produce(std::vector<Record>{{.topic = topic, .key = key, .value = value}});
  }
  RunningNode start_node(const Broker& node_broker, Duration clock_skew = {}) {
    return {node_broker,
            service,
            {.topics = {topic}, .start = earliest},
            journal.make_handler(),
            {.context = context, .clock = std::make_shared<ManualClock>(SystemClock{}.now() + clock_skew)}};
  }
  /// Waits for the outcomes of the closed entries, by key.
  [[nodiscard]] bool wait_for_outcomes(const std::map<std::string, std::string>& expected) {
    return wait_until([&] {
      std::map<std::string, std::string> outcomes;
      for (const auto& line : list_entries({"--status", "resolved"}))
        outcomes[get_string_field(line, "key")] = get_string_field(line, "outcome");
      return outcomes == expected;
    });
  }
  [[nodiscard]] bool wait_for_single_entry(const std::string& key, std::int64_t held_count) {
    return wait_until([&] {
      const JsonLines entries = list_entries();
      return entries.size() == 1 && get_string_field(entries[0], "key") == key && entries[0].at("held") == held_count;
    });
  }

  subscription::HandlerRecorder journal;
};
LAYBY_ON_BOTH_BROKERS(ViewConsistency);

TEST_P(ViewConsistency, SuccessorPublishesUnsentResolution) {
  start_ops();
  journal.fail_on({"bad"});
  produce("a", "bad");
  std::atomic<bool> is_disconnected = false;
  const auto faulty = std::make_shared<subscription::FaultyBackend>(connect());
  faulty->before_append = [&](std::span<const Record> records) {
    if (is_disconnected && records.front().topic == ledger::get_ops_commands_topic({}, context))
      throw BrokerError("cut off");
  };
  {
    auto owner = start_node(Broker{faulty});
    ASSERT_TRUE(wait_for_single_entry("a", 1));
    is_disconnected = true;
    EXPECT_EQ(owner.act(Action::Kind::skip, owner.list_parked().at(0)).result, Answer::Result::done);
  }
  const auto successor = start_node(connect());
  EXPECT_TRUE(wait_for_outcomes({{"a", "SKIPPED"}}));
  EXPECT_TRUE(list_entries().empty());
}

TEST_P(ViewConsistency, OpsDeployedLaterCatchesUp) {
  journal.fail_on({"bad", "worse"});
  produce("a", "bad");
  produce("b", "worse");
  auto node = start_node(connect());
  ASSERT_TRUE(node.wait_for_held_count(2));
  journal.fail_on({"worse"});
  for (const ParkedView& view : node.list_parked()) node.act(Action::Kind::retry, view);

  start_ops();
  EXPECT_TRUE(wait_for_single_entry("b", 1));
  EXPECT_TRUE(wait_for_outcomes({{"a", "RETRIED"}}));
  EXPECT_TRUE(wait_until([&] {
    return std::ranges::all_of(node.get_summaries(),
                               [](const ShardSummary& summary) { return summary.undelivered == 0; });
  }));
}

TEST_P(ViewConsistency, ClockSkewBetweenNodesDoesNotAffectView) {
  start_ops();
  journal.fail_on({"bad"});
  produce("a", "bad");
  {
    const auto ahead = start_node(connect(), 1h);
    ASSERT_TRUE(wait_for_single_entry("a", 1));
  }
  const auto behind = start_node(connect(), -1h);
  produce("a", "next");
  ASSERT_TRUE(wait_for_single_entry("a", 2));
  journal.fail_on({});
  EXPECT_EQ(run_client_command({"parked", "retry", get_string_field(list_entries()[0], "id")}).status, 0);
  EXPECT_TRUE(wait_for_outcomes({{"a", "RETRIED"}}));
  EXPECT_TRUE(list_entries().empty());
}

}  // namespace
}  // namespace layby::test
