#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include <boost/json/parse.hpp>
#include <gmock/gmock.h>
#include <sys/wait.h>

#include "core/json.hpp"
#include "handler_helpers.hpp"
#include "handlers/handlers.hpp"
#include "layby/error.hpp"
#include "support/temp_directory.hpp"
#include "support/wait.hpp"

namespace layby::handlers {
namespace {

using namespace std::chrono_literals;
using Kind = Verdict::Kind;
using test::call_handler;
using test::wait_until;
using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;
using testing::ThrowsMessage;

constexpr const char* grandchild_command = "sleep 600 & echo $! >new; mv new pid; wait";

struct ExecHandlerTest : testing::Test {
  [[nodiscard]] AsyncHandler make_handler(const std::string& command, Duration timeout = 60s) const {
    return make_exec_handler({.command = "cd " + directory.path().string() + "; " + command, .timeout = timeout});
  }

  [[nodiscard]] std::optional<std::string> read_output_file(const std::filesystem::path& name) const {
    std::ifstream in{directory.path() / name};
    if (!in) return std::nullopt;
    std::string bytes;
    for (char byte = 0; in.get(byte);) bytes += byte;
    return bytes;
  }

  [[nodiscard]] bool wait_for_grandchild_start() const {
    return wait_until([&] { return read_output_file("pid").has_value(); });
  }

  [[nodiscard]] bool wait_for_grandchild_exit() const {
    const std::string stat = "/proc/" + std::to_string(std::stoi(read_output_file("pid").value())) + "/stat";
    return wait_until([&] { return read_output_file(stat).value_or(") Z").contains(") Z"); });
  }

  test::TempDirectory directory;
};

TEST_F(ExecHandlerTest, ExitStatusesMapToVerdicts) {
  const AsyncHandler exit_handler = make_handler("echo why >&2; exit $(cat)");
  EXPECT_EQ(call_handler(exit_handler, {.value = "0"}).kind, Kind::ok);
  EXPECT_EQ(call_handler(exit_handler, {.value = "65"}).kind, Kind::reject);
  EXPECT_EQ(call_handler(exit_handler, {.value = "69"}).kind, Kind::unavailable);
  EXPECT_EQ(call_handler(exit_handler, {.value = "1"}).kind, Kind::retry);
  EXPECT_EQ(call_handler(exit_handler, {.value = "127"}).reason, "exit 127");
  EXPECT_EQ(call_handler(exit_handler, {.value = "127"}).detail, "why");
  EXPECT_EQ(call_handler(make_handler("kill -9 $$")).reason, "killed by signal 9");
}

TEST_F(ExecHandlerTest, UnreadableHeadersFailTheCallAndNotTheProcess) {
  const Verdict verdict = test::begin_call(make_handler("true"), test::make_delivery_with_unreadable_headers()).get();
  EXPECT_EQ(verdict.kind, Kind::retry);
  EXPECT_EQ(verdict.reason, "layby::RefusedError");
  EXPECT_EQ(verdict.detail, "cannot read the headers");
}

TEST_F(ExecHandlerTest, EnvironmentHasRecordMetadataAndNoLaybySettings) {
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs.
  for (const char* name : {"LAYBY_TOKEN", "LAYBY_RECORD_TOMBSTONE", "SHOP_MODE"}) setenv(name, "inherited", 1);
  const AsyncHandler print_handler = make_handler("env | grep -e ^LAYBY_ -e ^SHOP_ | sort >env");
  for (const char* name : {"LAYBY_TOKEN", "LAYBY_RECORD_TOMBSTONE", "SHOP_MODE"}) unsetenv(name);
  // NOLINTEND(concurrency-mt-unsafe)
  const Record record{"orders", "a b", "", {{"h", "v"}}, 3, Time{1500ms}, 42};
  test::begin_call(print_handler, Delivery{record, 2, "role", Term{7}}).wait();
  EXPECT_EQ(read_output_file("env"), R"(LAYBY_RECORD_ATTEMPT=2
LAYBY_RECORD_HEADERS=[{"name":"h","value":"v"}]
LAYBY_RECORD_ID=orders:3:42
LAYBY_RECORD_KEY=a b
LAYBY_RECORD_OFFSET=42
LAYBY_RECORD_PARTITION=3
LAYBY_RECORD_ROLE=role
LAYBY_RECORD_TERM=7
LAYBY_RECORD_TIMESTAMP=1500
LAYBY_RECORD_TOPIC=orders
SHOP_MODE=inherited
)");
}

TEST_F(ExecHandlerTest, ArbitraryBytesArriveUnchanged) {
  const AsyncHandler save_handler = make_handler(R"(rm -f key value headers
    [ "$LAYBY_RECORD_TOMBSTONE" = true ] || cat >value
    [ -z "${LAYBY_RECORD_KEY+set}" ] || printf %s "$LAYBY_RECORD_KEY" >key
    [ -z "$LAYBY_RECORD_KEY_FILE" ] || cat "$LAYBY_RECORD_KEY_FILE" >key
    printf %s "$LAYBY_RECORD_HEADERS" >headers
    [ -z "$LAYBY_RECORD_HEADERS_FILE" ] || cat "$LAYBY_RECORD_HEADERS_FILE" >headers)");
  std::vector<Record> records = test::make_edge_case_records();
  const std::string large(300'000, 'x');
  records.push_back({.key = large, .value = large, .headers = {{"large", large}}});
  for (const Record& record : records) {
    ASSERT_EQ(call_handler(save_handler, record).reason, "");
    Record saved{.key = read_output_file("key"), .value = read_output_file("value")};
    const boost::json::value headers = boost::json::parse(read_output_file("headers").value());
    for (const auto& header : headers.as_array()) {
      saved.headers.push_back(
          {core::get_bytes(header.as_object(), "name").value(), core::get_bytes(header.as_object(), "value")});
    }
    EXPECT_EQ(saved, record);
  }
}

TEST_F(ExecHandlerTest, UnreadInputAndUnboundedErrorOutputDoNotBlock) {
  const Verdict verdict = call_handler(make_handler("yes noise | head -c 5000000 >&2; echo the end >&2; exit 1"),
                                       {.value = std::string(8 << 20, 'a')});
  EXPECT_EQ(verdict.reason, "exit 1");
  EXPECT_THAT(verdict.detail, EndsWith("the end"));
  EXPECT_THAT(
      call_handler(make_handler("head -c 5000 /dev/zero | tr '\\0' '\\377' >&2; echo the end >&2; false")).detail,
      EndsWith("the end"));
  EXPECT_THAT(call_handler(make_handler("yes >&2", 100ms)).reason, StartsWith("timed out after 100ms"));
}

TEST_F(ExecHandlerTest, ATimeoutKillsTheWholeGroup) {
  for (Duration timeout = 200ms; !read_output_file("pid"); timeout *= 2) {
    EXPECT_THAT(call_handler(make_handler(grandchild_command, timeout)).reason, StartsWith("timed out"));
  }
  EXPECT_TRUE(wait_for_grandchild_exit());
}

TEST_F(ExecHandlerTest, OnlyAFailureKillsBackgroundProcesses) {
  EXPECT_EQ(call_handler(make_handler("sleep 600 & echo $! >pid; false")).reason, "exit 1");
  EXPECT_TRUE(wait_for_grandchild_exit());
  EXPECT_EQ(call_handler(make_handler("{ until [ -e go ]; do sleep 0.01; done; touch finished; } &")).kind, Kind::ok);
  std::ignore = directory.write("go", "");
  EXPECT_TRUE(wait_until([&] { return read_output_file("finished").has_value(); }));
}

TEST_F(ExecHandlerTest, DestroyingTheHandlerEndsItsCalls) {
  AsyncHandler slow_handler = make_handler(grandchild_command);
  auto verdict = test::begin_call(slow_handler, Delivery{Record{}});
  ASSERT_TRUE(wait_for_grandchild_start());
  slow_handler = nullptr;
  EXPECT_EQ(verdict.get().reason, "the call was cancelled");
  EXPECT_TRUE(wait_for_grandchild_exit());
}

TEST_F(ExecHandlerTest, CommandsAreKilledWithTheParentProcess) {
  const auto kill_self_during_call = [&] {
    const AsyncHandler slow_handler = make_handler(grandchild_command);
    test::begin_call(slow_handler, Delivery{Record{}});
    if (wait_for_grandchild_start()) std::raise(SIGKILL);
  };
  EXPECT_EXIT(kill_self_during_call(), testing::KilledBySignal(SIGKILL), "");
  EXPECT_TRUE(wait_for_grandchild_exit());
}

TEST_F(ExecHandlerTest, ACommandHasItsOwnGroupSoCtrlCDoesNotReachIt) {
  EXPECT_EQ(call_handler(make_handler("test $(cut -d' ' -f5 /proc/$$/stat) = $$")).kind, Kind::ok);
}

TEST_F(ExecHandlerTest, ACommandInheritsNoDescriptorAndNoSignalSetting) {
  const std::ifstream not_closed_on_exec{"/dev/null"};
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGCHLD, SIG_IGN);
  EXPECT_EQ(call_handler(make_handler("(ls /proc/$$/fd >&2); false")).detail, "0\n1\n2");
  EXPECT_EQ(call_handler(make_handler("kill -TERM $$")).reason, "killed by signal 15");
  EXPECT_EQ(call_handler(make_handler("kill -PIPE $$")).reason, "killed by signal 13");
  std::signal(SIGPIPE, SIG_DFL);
  pthread_sigmask(SIG_UNBLOCK, &blocked, nullptr);
}

TEST_F(ExecHandlerTest, CallsRunConcurrentlyAndLeaveNoDescriptorOrZombie) {
  const auto count_descriptors = [] { return std::distance(std::filesystem::directory_iterator{"/proc/self/fd"}, {}); };
  const AsyncHandler barrier_handler =
      make_handler("touch $LAYBY_RECORD_OFFSET; until [ $(ls | wc -l) = 8 ]; do sleep 0.01; done");
  const auto initial_count = count_descriptors();
  std::vector<std::future<Verdict>> verdicts;
  verdicts.reserve(8);
  for (Offset offset = 0; offset < 8; ++offset)
    verdicts.push_back(test::begin_call(barrier_handler, Delivery{{.offset = offset}}));
  for (auto& verdict : verdicts) EXPECT_EQ(verdict.get().kind, Kind::ok);
  EXPECT_EQ(count_descriptors(), initial_count);
  EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1);
}

TEST_F(ExecHandlerTest, AnInvalidCommandIsRejectedAtStartup) {
  const auto make_constructor = [](const std::string& command) {
    return [=] { make_exec_handler({.command = command}); };
  };
  EXPECT_THAT(make_constructor(" "), ThrowsMessage<ConfigError>(HasSubstr("empty")));
  EXPECT_THAT(make_constructor("echo 'open"), ThrowsMessage<ConfigError>(HasSubstr("not valid sh")));
  EXPECT_THAT(make_constructor("no-such-program --password secret"),
              ThrowsMessage<ConfigError>(AllOf(HasSubstr("'no-such-program'"), Not(HasSubstr("secret")))));
  EXPECT_THAT(make_constructor(directory.write("script", "")), ThrowsMessage<ConfigError>(HasSubstr("chmod")));
  for (const char* valid_command : {"true", " if true; then :; fi", "A=1 true", "f () { :; }; f", "$SHELL", "! false",
                                    "{ :; }", "# note\ntrue", "/bin/sh -c :", ". ./later", "2>&1 true", "[ a ]"}) {
    EXPECT_NO_THROW(make_constructor(valid_command)()) << valid_command;
  }
}

}  // namespace
}  // namespace layby::handlers
