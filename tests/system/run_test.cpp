#include <csignal>
#include <set>

#include "system/system_fixture.hpp"

namespace layby::test {
namespace {

using testing::HasSubstr;

class RunCommand : public SystemFixture {
 protected:
  void produce(const std::string& lines) {
    ASSERT_EQ(
        run_process(make_layby_command({"produce", "--topic", topic, "-K", ":"}, get_broker_flags()), {.input = lines})
            .status,
        0);
  }
};
LAYBY_ON_BOTH_BROKERS(RunCommand);

TEST_P(RunCommand, UntilIdlePrintsCountsAndAppliesPendingActions) {
  produce("a:1\na:bad\na:3\nb:1\n");
  start_ops();
  const ProcessResult first =
      run_process(make_run_command({"--until-idle", "--exec", "! grep -q bad || { echo no good >&2; exit 65; }"}));
  EXPECT_EQ(first.status, 0) << first.err;
  EXPECT_EQ(first.out, "handled 2, parked 1, held 2\n");
  ASSERT_TRUE(wait_until([&] { return list_entries().size() == 1; }));
  EXPECT_THAT(get_string_field(list_entries()[0], "reason"), HasSubstr("no good"));
  EXPECT_EQ(get_string_field(list_entries()[0], "status"), "unrecoverable");

  const Process retry{make_layby_command({"parked", "retry", get_string_field(list_entries()[0], "id"), "--ops",
                                          "http://" + ops_address}),
                      operator_environment};
  ASSERT_TRUE(wait_until([&] { return !read_all("layby." + service + ".default.commands").empty(); }));
  EXPECT_EQ(run_process(make_run_command({"--until-idle", "--exec", "true"})).out, "handled 2, parked 0, held 0\n");
  EXPECT_EQ(retry.wait().status, 0);
}

TEST_P(RunCommand, ServesOpsItselfWithConsole) {
  produce("a:1\n");
  const Process node{make_run_command({"--exec", "exit 65", "--console", ops_address}), operator_environment};
  EXPECT_TRUE(wait_until([&] { return list_entries().size() == 1; })) << node.read_stderr();
  node.send_signal(SIGINT);
  EXPECT_EQ(node.wait().status, 0);
}

TEST_P(RunCommand, InvalidOptionsAreReportedAndCreateNoTopic) {
  produce("a:1\n");
  const auto expect_error = [&](Strings options, int status, const std::string& message) {
    options.insert(options.begin(), "run");
    const ProcessResult result = run_process(make_layby_command(options, get_broker_flags()));
    EXPECT_EQ(result.status, status) << result.err;
    EXPECT_THAT(result.err, HasSubstr(message));
  };
  expect_error({"--service", service, "--topic", topic}, 2, "--http URL or --exec");
  expect_error({"--service", service, "--topic", topic, "--exec", "true"}, 2, "set the start option to earliest");
  expect_error({"--service", service, "--topic", "no-such-topic", "--exec", "true"}, 1,
               "'no-such-topic' does not exist");
  expect_error({"--service", "Shop", "--topic", topic, "--exec", "true"}, 2, "lowercase");
  for (const auto& [option, value, message] : {std::tuple{"--start", "soon", "earliest or latest"},
                                               {"--timeout", "30", "500ms"},
                                               {"--timeout", "0s", "timeout"},
                                               {"--lease", "1ms", "lease"},
                                               {"--concurrency", "0", "is out of range"},
                                               {"--concurency", "1", "--concurency"}}) {
    expect_error({"--service", service, "--topic", make_topic(), "--exec", "true", option, value}, 2, message);
  }
  EXPECT_FALSE(backend().find_topic("layby." + service + ".default.ledger"));
}

TEST_P(RunCommand, RecordThatCrashesProcessParksAfterRestarts) {
  std::string lines;
  for (int i = 0; i < 40; ++i) lines += "k" + std::to_string(i) + ":" + (i == 20 ? "killer" : std::to_string(i)) + "\n";
  produce(lines);
  std::set<std::string> handled;
  int status = -1;
  for (int start_count = 0; status != 0 && start_count < 8; ++start_count) {
    const ProcessResult result =
        run_process({LAYBY_CRASHING_NODE, get_broker_flags().at(0), get_broker_flags().at(1), service, topic});
    status = result.status;
    std::istringstream out{result.out};
    for (std::string value; out >> value;) handled.insert(value);
  }
  EXPECT_EQ(status, 0);
  EXPECT_EQ(handled.size(), 39U);
  EXPECT_EQ(run_process(make_run_command({"--until-idle", "--exec", "true"})).out, "handled 0, parked 1, held 1\n");
}

TEST(Run, ReportsUnreachableBroker) {
  const std::string address = "127.0.0.1:" + std::to_string(reserve_port());
  const ProcessResult result =
      run_process(make_layby_command({"run", "-b", address, "--service", "shop", "--topic", "t", "--exec", "true"}));
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr(address));
}

TEST(Demo, PrintedInstructionsDrainParkedKeys) {
  const TempDirectory home;
  const ProcessOptions user{
      .environment = {{"HOME", home.path()}, {"XDG_STATE_HOME", home.path()}, {"TMPDIR", home.path()}}};
  const Process demo{make_layby_command({"demo", "--listen", "127.0.0.1:0"}), user};
  const auto has_printed = [&](std::string_view text) { return demo.read_stdout().contains(text); };
  ASSERT_TRUE(wait_until([&] { return has_printed("Ctrl-C"); })) << demo.read_stderr();

  std::istringstream guide{demo.read_stdout()};
  Strings commands;
  for (std::string line; std::getline(guide, line);) {
    if (line.starts_with("  ")) commands.push_back(line);
  }
  ASSERT_EQ(commands.size(), 3);
  const auto run_step = [&](int step) { return run_process({"sh", "-c", commands[step]}, user); };
  ASSERT_TRUE(wait_until([&] { return run_step(0).out.contains("cannot read the amount"); }));
  EXPECT_EQ(run_step(1).status, 0);
  EXPECT_EQ(run_step(2).status, 0);
  // An order may have failed just before the fix, and reached ops just after the retry.
  EXPECT_TRUE(wait_until([&] {
    run_step(2);
    return has_printed("out of order 0, parked 0, held 0  (");
  }));
  demo.send_signal(SIGINT);
  EXPECT_EQ(demo.wait().status, 0);
}

}  // namespace
}  // namespace layby::test
