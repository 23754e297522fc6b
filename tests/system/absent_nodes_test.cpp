#include <chrono>
#include <csignal>

#include "ops/formats/formats.hpp"
#include "system/status_fixture.hpp"

namespace layby::test {
namespace {

class AbsentNodes : public StatusFixture {};
LAYBY_ON_EMBEDDED(AbsentNodes);

TEST_P(AbsentNodes, ASubscriptionIsSilentSoonAfterItsOnlyNodeIsKilled) {
  start_ops();
  const Process node{make_run_command({"--exec", "true", "--lease", "2s", "--scan-interval", "1h"})};
  ASSERT_TRUE(wait_until_running());
  node.send_signal(SIGKILL);
  ASSERT_TRUE(wait_for_state("silent", 2 * state_timeout));
  const Process successor{make_run_command({"--exec", "true"})};
  EXPECT_TRUE(wait_until_running());
}

TEST_P(AbsentNodes, ASubscriptionThatStoppedBeforeOpsFirstRanIsListed) {
  for (const auto& spec : ops::Topics{{}, "other-context"}.get_specs()) backend().create_topic(spec);
  produce_records(topic, 1);
  ASSERT_TRUE(Process{make_run_command({"--exec", "exit 65", "--until-idle"})}.wait().err.contains("parked"));
  produce_records(topic, 2);
  start_ops();
  ASSERT_TRUE(wait_for_state("stopped", 3 * state_timeout, 8));
  EXPECT_EQ(get_status().at("parked"), 4);
}

}  // namespace
}  // namespace layby::test
