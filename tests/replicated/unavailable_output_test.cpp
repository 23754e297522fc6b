#include <chrono>
#include <cstdlib>
#include <format>
#include <string>

#include <gmock/gmock.h>

#include "secured/cluster.hpp"
#include "subscription/node_fixture.hpp"
#include "support/process.hpp"

namespace layby::subscription {
namespace {

using namespace std::chrono_literals;

/// Stops broker 3 of tests/kafka/replicated until it is restarted or goes out of scope.
class StoppedBroker {
 public:
  StoppedBroker() { EXPECT_EQ(test::run_process({script, "stop", directory_}).status, 0); }
  StoppedBroker(const StoppedBroker&) = delete;
  StoppedBroker& operator=(const StoppedBroker&) = delete;
  ~StoppedBroker() {
    // The saved properties override the port, which then only selects the broker for the warm-up.
    const std::string address = test::get_kafka_address();
    test::Strings command{script, "start", directory_, address.substr(address.find(':') + 1)};
    command.push_back(test::read_file(directory_ + "/server.properties"));
    EXPECT_EQ(test::Process{command}.wait(4min).status, 0);
  }

 private:
  static constexpr const char* script = LAYBY_SOURCE_DIR "/scripts/kafka";

  // NOLINTNEXTLINE(concurrency-mt-unsafe): no thread changes the environment
  std::string directory_ = std::string{std::getenv("LAYBY_TEST_KAFKA_DIRECTORY")} + "/3";
};

class UnavailableOutputs : public NodeTest {};
LAYBY_ON_KAFKA(UnavailableOutputs);

TEST_P(UnavailableOutputs, DelayOnlyTheKeysThatEmitToThem) {
  topic = make_topic();
  const std::string prefix = test::make_unique_name("output");
  const std::string create = "kafka-topics.sh --bootstrap-server $BOOTSTRAP --create --topic " + prefix;
  test::secured::run_admin_script(
      std::format("{0}.a --replica-assignment 3\n"
                  "{0}.b --replica-assignment 1:3 --config min.insync.replicas=2\n"
                  "{0}.c --replica-assignment 1:3 --config min.insync.replicas=1",
                  create));
  const Handler handler = [&](const Delivery& delivery) {
    return ok({{.topic = std::format("{}.{}", prefix, *delivery.key()), .value = std::string{delivery.value()}}});
  };
  Subscription retrying = make_default_subscription();
  retrying.retries = {.max_retries = 10'000, .backoff = 200ms, .max_backoff = 200ms};
  RunningNode node{broker(), service, retrying, handler, options};
  ASSERT_TRUE(node.wait_for_shard_count(1));
  {
    const StoppedBroker stopped_broker;
    produce({"a1", "b1", "c1"});
    ASSERT_TRUE(test::wait_until([&] { return read_all(prefix + ".c").size() == 1; }));
    ASSERT_TRUE(node.wait_for_held_count(2));
    const auto has_reason = [](const char* text) {
      return testing::Field(&ParkedView::reason, testing::HasSubstr(text));
    };
    EXPECT_THAT(node.list_parked(),
                testing::UnorderedElementsAre(has_reason("has no leader"), has_reason("min.insync.replicas=2")));
  }
  EXPECT_TRUE(node.wait_for_held_count(0));
  for (const char* suffix : {".a", ".b", ".c"}) {
    EXPECT_TRUE(test::wait_until([&] { return read_all(prefix + suffix).size() == 1; })) << suffix;
  }
}

}  // namespace
}  // namespace layby::subscription
