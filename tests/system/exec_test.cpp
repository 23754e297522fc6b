#include <csignal>
#include <filesystem>
#include <format>

#include "system/system_fixture.hpp"

namespace layby::test {
namespace {

class ExecOption : public SystemFixture {};
LAYBY_ON_EMBEDDED(ExecOption);

TEST_P(ExecOption, SigintDrainsInFlightCallWithoutRedelivery) {
  broker().produce({{{.topic = topic, .key = "a", .value = "once\n"}}});
  const std::string blocking_script =
      std::format("cd {}; touch began; until [ -e go ]; do sleep 0.01; done; cat", temp_directory().path().string());
  const Process node{make_run_command({"--exec", blocking_script})};
  ASSERT_TRUE(wait_until([&] { return std::filesystem::exists(temp_directory().path() / "began"); }));
  // A terminal signals the whole foreground group.
  kill(-node.pid(), SIGINT);
  std::ignore = temp_directory().write("go", "");
  const ProcessResult result = node.wait();
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(result.out, "once\n");
  EXPECT_EQ(run_process(make_run_command({"--exec", "cat", "--until-idle"})).out, "handled 0, parked 0, held 0\n");
}

TEST_P(ExecOption, AFailureReachesOpsBeforeTheNodeExits) {
  start_ops();
  broker().produce({{{.topic = topic, .key = "a", .value = "no card"}}});
  const Strings node = make_run_command({"--exec", "echo $(cat) $LAYBY_TOKEN >&2; exit 65", "--until-idle"});
  EXPECT_EQ(run_process(node, operator_environment).out, "handled 0, parked 1, held 1\n");
  ASSERT_TRUE(wait_until([&] { return list_entries().size() == 1; }));
  EXPECT_EQ(get_string_field(list_entries().at(0), "reason"), "exit 65: no card");
}

}  // namespace
}  // namespace layby::test
