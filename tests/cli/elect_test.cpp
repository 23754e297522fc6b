#include <csignal>

#include <gmock/gmock.h>

#include "layby/coordination.hpp"
#include "support/brokers.hpp"
#include "support/kafka_proxy.hpp"
#include "support/process.hpp"
#include "support/wait.hpp"

namespace layby::cli {
namespace {

using test::Process;
using test::Strings;
using test::wait_until;
using testing::HasSubstr;

class Elect : public test::BrokerTest {
 protected:
  [[nodiscard]] Strings make_elect_command(const std::string& script, Strings options = {},
                                           const Strings& broker = {}) const {
    options.insert(options.begin(), {"elect", role});
    Strings arguments = test::make_layby_command(options, broker.empty() ? get_broker_flags() : broker);
    arguments.insert(arguments.end(), {"--", "sh", "-c", script, (temp_directory().path() / "lock").string()});
    return arguments;
  }

  /// The script's processes hold a file lock. One is an orphan in its own session that ignores SIGTERM.
  static constexpr const char* process_tree_script =
      R"(exec 9>"$0"; flock 9; (setsid sh -c 'trap "" TERM; echo ready; exec sleep 600' &); sleep 600)";
  static constexpr const char* lock_probe_script = R"(flock --nonblock "$0" echo alone)";

  static bool wait_for_output(const Process& process, const std::string& text) {
    return wait_until([&] { return process.read_stdout().contains(text); });
  }

  [[nodiscard]] RoleState read_role_state() const {
    return CoordinationClient{coordination_transport(broker())}.read_state(Role{role});
  }

  /// `leader` must run `process_tree_script`. Expects that none of its processes remains when the successor starts.
  void expect_no_overlap_on_failover(const Process& leader, const std::function<void()>& inject_fault) const {
    ASSERT_TRUE(wait_for_output(leader, "ready")) << leader.read_stderr();
    const Process standby{make_elect_command(lock_probe_script)};
    ASSERT_TRUE(wait_until([&] { return standby.read_stderr().contains("standing by"); }));
    inject_fault();
    EXPECT_EQ(standby.wait().out, "alone\n");
  }

  const std::string role = test::make_unique_name("role");
};
LAYBY_ON_BOTH_BROKERS(Elect);

TEST_P(Elect, ForwardsExitStatusAndInputAndReleasesRole) {
  const auto first =
      test::run_process(make_elect_command("echo $LAYBY_TERM $LAYBY_ROLE $(cat); exit 7"), {.input = "input"});
  EXPECT_EQ(first.status, 7) << first.err;
  EXPECT_THAT(first.out, testing::EndsWith(" " + role + " input\n"));
  EXPECT_EQ(read_role_state(), RoleState{});

  const auto second = test::run_process(make_elect_command("echo $LAYBY_TERM; kill -USR1 $$"));
  EXPECT_EQ(second.status, 128 + SIGUSR1);
  EXPECT_GT(std::stoll(second.out), std::stoll(first.out));
}

TEST_P(Elect, ToleratesIgnoredSigchldAndSparesInheritedChild) {
  Strings arguments{"bash", "-c", R"(trap "" CHLD; exec "$@" > >(cat; echo "the reader lived"))", "bash"};
  std::ranges::copy(make_elect_command("exit 7"), std::back_inserter(arguments));
  const Process wrapped{arguments};
  EXPECT_TRUE(wait_for_output(wrapped, "the reader lived"));
  EXPECT_EQ(wrapped.wait().status, 7);
}

TEST_P(Elect, KillsDescendantsWhenCommandExits) {
  EXPECT_EQ(test::run_process(make_elect_command(R"(exec 9>"$0"; flock 9; setsid sleep 600 &)")).status, 0);
  EXPECT_EQ(test::run_process(make_elect_command(lock_probe_script)).out, "alone\n");
}

TEST_P(Elect, KillsCommandTreeWhenElectIsKilled) {
  const Process leader{make_elect_command(process_tree_script, {"--lease", "3s"})};
  expect_no_overlap_on_failover(leader, [&] { leader.send_signal(SIGKILL); });
}

TEST_P(Elect, KillsCommandTreeWhenProcessGroupIsKilled) {
  const Process leader{make_elect_command(process_tree_script, {"--lease", "3s"})};
  expect_no_overlap_on_failover(leader, [&] { killpg(leader.pid(), SIGKILL); });
}

TEST_P(Elect, KillsCommandTreeWhenSupervisorIsKilled) {
  const Process leader{make_elect_command(std::string{"echo $PPID; "} + process_tree_script)};
  expect_no_overlap_on_failover(leader, [&] { kill(std::stoi(leader.read_stdout()), SIGKILL); });
  EXPECT_EQ(leader.wait().status, 128 + SIGKILL);
}

TEST_P(Elect, SigtermKillsCommandAfterGracePeriod) {
  const Process leader{
      make_elect_command(std::string{"trap 'echo leaving; exit 3' TERM; "} + process_tree_script, {"--grace", "2s"})};
  expect_no_overlap_on_failover(leader, [&] { leader.send_signal(SIGTERM); });
  const auto result = leader.wait();
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.out, HasSubstr("leaving"));
}

TEST_P(Elect, StandbyDeregistersOnSignalWithoutRunningCommand) {
  const Process leader{make_elect_command(process_tree_script)};
  ASSERT_TRUE(wait_for_output(leader, "ready"));
  const Process standby{make_elect_command("echo ran")};
  ASSERT_TRUE(wait_until([&] { return read_role_state().roster.size() == 2; }));
  standby.send_signal(SIGINT);
  const auto result = standby.wait();
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(result.out, "");
  EXPECT_EQ(read_role_state().roster.size(), 1);
}

TEST_P(Elect, RejectsInvalidArguments) {
  const auto expect_usage_error = [&](const Strings& arguments, const std::string& text) {
    const auto result = test::run_process(test::make_layby_command(arguments));
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, HasSubstr(text));
  };
  expect_usage_error({"elect", role}, "COMMAND is required");
  expect_usage_error({"elect", role, "--", "true"}, "--data");
  expect_usage_error({"elect", role, "--", "no-such-program"}, "'no-such-program' is not a program");
  expect_usage_error({"elect", std::string(250, 'r'), "--", "true"}, "1 to 249 bytes");
  EXPECT_THAT(test::run_process(make_elect_command("true", {"--lease", "10ms"})).err,
              HasSubstr("is out of range [100ms, 10m]"));
}

/// A process that is stopped during a write blocks all users of the embedded broker, so these tests need Kafka.
class ElectOnKafka : public Elect {};
LAYBY_ON_BROKERS(ElectOnKafka, test::BrokerKind::kafka);

TEST_P(ElectOnKafka, KillsCommandBeforeFailoverWhenElectIsStopped) {
  const Process leader{make_elect_command(process_tree_script, {"--lease", "3s"})};
  expect_no_overlap_on_failover(leader, [&] { leader.send_signal(SIGSTOP); });
  leader.send_signal(SIGCONT);
  EXPECT_EQ(leader.wait().status, 75);
}

TEST_P(ElectOnKafka, RejectsDifferentCoordinationTopicWithoutFencingLeader) {
  const Process leader{make_elect_command("echo ready; sleep 600", {"--lease", "6s"})};
  ASSERT_TRUE(wait_for_output(leader, "ready"));
  const auto epoch = backend().find_current_epoch(role);
  const auto misconfigured = test::run_process(make_elect_command("echo led", {"--coordination-topic", make_topic()}));
  EXPECT_EQ(misconfigured.status, 2);
  EXPECT_THAT(misconfigured.err, HasSubstr("the same coordination topic"));
  EXPECT_EQ(backend().find_current_epoch(role), epoch);
}

TEST_P(ElectOnKafka, KillsCommandBeforeFailoverWhenDisconnected) {
  test::KafkaProxy proxy;
  const Process leader{make_elect_command(process_tree_script, {"--lease", "3s"}, {"-b", proxy.address()})};
  expect_no_overlap_on_failover(leader, [&] { proxy.cut(); });
  EXPECT_EQ(leader.wait().status, 75);
}

}  // namespace
}  // namespace layby::cli
