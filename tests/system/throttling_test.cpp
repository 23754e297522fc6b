#include <chrono>
#include <memory>
#include <string>

#include "subscription/faulty_backend.hpp"
#include "subscription/node_fixture.hpp"
#include "system/system_fixture.hpp"

namespace layby::test {
namespace {

class Throttling : public SystemFixture {};
LAYBY_ON_EMBEDDED(Throttling);

TEST_P(Throttling, ShowsInStatusBeforeTheNextHeartbeat) {
  start_ops();
  const auto faulty = std::make_shared<subscription::FaultyBackend>(connect());
  subscription::HandlerRecorder journal;
  const subscription::RunningNode node{Broker{faulty},
                                       service,
                                       {.topics = {topic}, .start = earliest},
                                       journal.make_handler(),
                                       {.context = context, .scan_interval = std::chrono::hours{1}}};
  const auto status_contains = [&](const Strings& command, const std::string& text) {
    return run_client_command(command).out.contains(text);
  };
  ASSERT_TRUE(wait_until([&] { return status_contains({"status"}, "running"); }));
  EXPECT_FALSE(status_contains({"status"}, "throttles"));

  faulty->throttle_time = Duration{500};
  EXPECT_TRUE(wait_until([&] { return status_contains({"status"}, "[0,1,2,3]: Kafka throttles this node's writes"); }));
  EXPECT_TRUE(status_contains({"status", "--json"}, R"("throttling":"Kafka throttles)"));
}

}  // namespace
}  // namespace layby::test
