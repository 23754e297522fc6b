#include <atomic>
#include <csignal>
#include <set>
#include <sstream>
#include <thread>

#include <boost/json/parse.hpp>
#include <gmock/gmock.h>

#include "core/mutex.hpp"
#include "http/server.hpp"
#include "layby/node.hpp"
#include "support/brokers.hpp"
#include "support/process.hpp"
#include "support/socket.hpp"
#include "support/wait.hpp"

namespace layby {
namespace {

namespace fs = std::filesystem;
namespace json = boost::json;
using namespace std::chrono_literals;
using test::ProcessResult;
using test::Strings;
using test::wait_until;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::vector<json::value> parse_output_lines(const ProcessResult& result) {
  std::vector<json::value> lines;
  std::istringstream out{result.out};
  for (std::string line; std::getline(out, line);) lines.push_back(json::parse(line));
  return lines;
}

std::string to_text(const json::value& value) { return std::string{value.as_string()}; }

MATCHER_P2(ExitsWithOutput, status, expected_text, "") {
  *result_listener << "status " << arg.status << "\n" << arg.out << arg.err;
  return arg.status == status && (arg.out + arg.err).contains(expected_text);
}

/// The real binary as ops and as its client, and a node in this process that rejects values which start with "bad".
class OpsCommands : public test::BrokerTest {
 protected:
  void TearDown() override { node_thread_ = {}; }

  void start_node() {
    node_ = std::make_unique<Node>(connect(), service, NodeOptions{.context = context, .scan_interval = 1s});
    node_->subscribe({.topics = {topic}, .start = earliest, .pause_after_rejects = 0},
                     [this](const Delivery& delivery) {
                       const std::string value{delivery.value()};
                       const core::Lock lock{mutex_};
                       if (value.starts_with("bad") && !is_fixed) return reject("cannot read " + value);
                       handled_.push_back(value);
                       return ok();
                     });
    node_thread_ = std::jthread{[this](const std::stop_token& stop) { node_->run(stop); }};
  }
  void stop_node() { node_thread_ = {}; }
  [[nodiscard]] Counts get_counts() const { return node_->counts(); }
  std::vector<std::string> get_handled_values() {
    const core::Lock lock{mutex_};
    return handled_;
  }

  void produce_values(const std::string& key, const std::vector<std::string>& values) const {
    for (const std::string& value : values) broker().produce(std::vector<Record>{{topic, key, value}});
  }

  [[nodiscard]] std::unique_ptr<test::Process> start_ops(const std::string& listen_address,
                                                         Strings extra_arguments = {}) const {
    extra_arguments.insert(extra_arguments.begin(),
                           {"ops", "--context", context, "--listen", listen_address, "--lease", "2s"});
    auto ops = std::make_unique<test::Process>(test::make_layby_command(extra_arguments, get_broker_flags()), options);
    EXPECT_TRUE(wait_until([&] { return !ops->is_running() || ops->read_stderr().contains("is serving"); }));
    EXPECT_TRUE(ops->is_running()) << ops->read_stderr();
    return ops;
  }

  [[nodiscard]] Strings make_client_command(const Strings& arguments) const {
    return test::make_layby_command(arguments, {"--ops", address});
  }
  [[nodiscard]] ProcessResult run_client(const Strings& arguments) const {
    return test::run_process(make_client_command(arguments), options);
  }

  /// Waits until the entry of `key` holds `held_count` records, and returns its line of `parked list --json`.
  [[nodiscard]] json::value wait_for_entry(const std::string& key, int held_count,
                                           const std::string& status = "unrecoverable") const {
    std::vector<json::value> lines;
    EXPECT_TRUE(wait_until([&] {
      lines = parse_output_lines(run_client({"parked", "list", "--json", "--key", key, "--status", status}));
      return !lines.empty() && lines[0].at("held") == held_count;
    }));
    return lines.at(0);
  }
  [[nodiscard]] std::string wait_for_entry_id(const std::string& key, int held_count) const {
    return to_text(wait_for_entry(key, held_count).at("id"));
  }

  std::string context = test::make_unique_name("ops");
  std::string service = test::make_unique_name("orders");
  std::string topic = make_topic(2);
  std::string address = "127.0.0.1:" + std::to_string(test::reserve_port());
  test::ProcessOptions options{.environment = {{"XDG_STATE_HOME", temp_directory().path()}}};
  std::atomic<bool> is_fixed = false;

 private:
  core::Mutex mutex_;
  std::vector<std::string> handled_ LAYBY_GUARDED_BY(mutex_);
  std::unique_ptr<Node> node_;
  std::jthread node_thread_;
};
LAYBY_ON_BOTH_BROKERS(OpsCommands);

TEST_P(OpsCommands, ShowsAndRetriesParkedKey) {
  const auto ops = start_ops(address);
  produce_values("order\x1b[2J", {"bad 1", "next"});
  start_node();
  const std::string entry_id = wait_for_entry_id("order\x1b[2J", 2);
  EXPECT_THAT(run_client({"parked", "list"}).out, AllOf(HasSubstr("order\\x1b[2J"), HasSubstr("cannot read bad 1")));
  EXPECT_THAT(run_client({"parked", "causes"}), ExitsWithOutput(0, "cannot read bad #"));
  EXPECT_THAT(run_client({"parked", "show", entry_id}), ExitsWithOutput(0, "Held record 1"));
  EXPECT_EQ(parse_output_lines(run_client({"parked", "export", entry_id})).at(1).at("value"), "next");

  EXPECT_THAT(run_client({"parked", "retry", entry_id}), ExitsWithOutput(1, "FAILED"));
  EXPECT_THAT(run_client({"parked", "retry-spec", entry_id, "--backoff", "1h"}), ExitsWithOutput(0, "DONE"));
  EXPECT_THAT(run_client({"parked", "mark", "recoverable", entry_id}), ExitsWithOutput(0, "DONE"));
  EXPECT_EQ(parse_output_lines(run_client({"parked", "list", "--json"})).at(0).at("status"), "scheduled");
  is_fixed = true;
  EXPECT_THAT(run_client({"parked", "retry", entry_id, "--note", "parser fixed"}), ExitsWithOutput(0, "RETRIED"));
  EXPECT_EQ(wait_for_entry("order\x1b[2J", 0, "resolved").at("outcome"), "RETRIED");
  EXPECT_THAT(get_handled_values(), ElementsAre("bad 1", "next"));
  EXPECT_THAT(run_client({"parked", "show", entry_id}), ExitsWithOutput(0, "parser fixed"));
}

TEST_P(OpsCommands, SkipAffectsOnlyListedRecords) {
  const auto ops = start_ops(address);
  produce_values("k", {"bad 1", "bad 2", "seen"});
  start_node();
  const std::string first = wait_for_entry_id("k", 3);
  EXPECT_THAT(run_client({"parked", "skip", first}), ExitsWithOutput(2, "--yes"));
  EXPECT_THAT(run_client({"parked", "skip", first, "--yes"}), ExitsWithOutput(0, "SKIPPED"));
  const std::string bare = first.substr(0, 20);
  const std::string listed_id = wait_for_entry_id("k", 2);
  ASSERT_EQ(listed_id, bare + "@1:3");
  EXPECT_THAT(run_client({"parked", "list"}), ExitsWithOutput(0, listed_id));
  for (const std::string& stale : {first, bare}) {
    EXPECT_THAT(run_client({"parked", "skip", stale, "--yes"}), ExitsWithOutput(1, "REFUSED"));
  }

  produce_values("k", {"later"});
  ASSERT_EQ(wait_for_entry_id("k", 3), bare + "@1:4");
  EXPECT_THAT(run_client({"parked", "skip", "--all-held", bare + "@1", "--yes"}),
              ExitsWithOutput(1, "use " + bare + "@1:4"));
  EXPECT_THAT(run_client({"parked", "skip", "--all-held", listed_id, "--yes"}), ExitsWithOutput(0, "SKIPPED"));
  EXPECT_EQ(wait_for_entry("k", 0, "resolved").at("outcome"), "SKIPPED");
  EXPECT_THAT(get_handled_values(), ElementsAre("later"));
  EXPECT_EQ(read_all("layby." + service + ".default.archive").size(), 3U);
}

TEST_P(OpsCommands, BulkActionAffectsOnlyPreviewedEntries) {
  const auto ops = start_ops(address);
  for (const char* key : {"a", "b", "c"}) produce_values(key, {"bad"});
  start_node();
  for (const char* key : {"a", "b", "c"}) ASSERT_EQ(wait_for_entry(key, 1).at("key"), key);
  EXPECT_THAT(run_client({"parked", "retry", "--service", service}), ExitsWithOutput(2, "retry 3 entries"));

  const test::Process bulk{make_client_command({"parked", "skip", "--cause", "cannot read", "--rate", "1", "--yes"}),
                           options};
  ASSERT_TRUE(wait_until([&] { return !bulk.read_stdout().empty(); }));
  bulk.send_signal(SIGSTOP);
  produce_values("late", {"bad"});
  const std::string late = wait_for_entry_id("late", 1);
  bulk.send_signal(SIGCONT);
  EXPECT_THAT(bulk.wait(), ExitsWithOutput(0, "All 3 are done"));
  const auto remaining_entries = parse_output_lines(run_client({"parked", "list", "--json"}));
  ASSERT_EQ(remaining_entries.size(), 1U);
  EXPECT_EQ(to_text(remaining_entries[0].at("id")), late);
  EXPECT_THAT(run_client({"parked", "history"}), ExitsWithOutput(0, "3 of 3 done"));
  EXPECT_EQ(parse_output_lines(run_client({"job", "list", "--json"})).size(), 1U);
}

TEST_P(OpsCommands, JobSurvivesOpsSigkillAndDeliversEachRecordOnce) {
  std::vector<Record> records;
  records.reserve(1200);
  for (int i = 0; i < 1200; ++i) records.push_back({topic, "k" + std::to_string(i), "bad " + std::to_string(i)});
  broker().produce(records);
  auto ops = start_ops(address);
  start_node();
  ASSERT_TRUE(wait_until([&] { return run_client({"parked", "queues"}).out.contains("attention  1200"); }));
  is_fixed = true;
  const std::string job = to_text(parse_output_lines(run_client({"parked", "retry", "--status", "attention", "--rate",
                                                                 "5", "--yes", "--detach", "--json"}))
                                      .at(0)
                                      .at("job"));
  ASSERT_TRUE(wait_until([&] { return !get_handled_values().empty(); }));
  ops->send_signal(SIGKILL);
  ASSERT_EQ(ops->wait().status, 128 + SIGKILL);
  ops = start_ops(address);
  EXPECT_THAT(run_client({"job", "show", job}), ExitsWithOutput(0, "running"));
  EXPECT_EQ(run_client({"job", "rate", job, "none"}).status, 0);
  EXPECT_THAT(run_client({"job", "watch", job}), ExitsWithOutput(0, "All 1200 are done"));
  const std::vector<std::string> delivered = get_handled_values();
  EXPECT_EQ(delivered.size(), 1200U);
  EXPECT_EQ(std::set(delivered.begin(), delivered.end()).size(), 1200U);
  const auto is_job_action = [&](const Record& record) { return record.key->starts_with("action/job-" + job); };
  EXPECT_EQ(std::ranges::count_if(read_all("layby." + service + ".default.commands"), is_job_action), 1200);
  EXPECT_EQ(parse_output_lines(run_client({"job", "entries", job, "--json"})).size(), 1200U);
}

TEST_P(OpsCommands, SigintCancelsJobAndPrintsEachOutcome) {
  const auto ops = start_ops(address);
  for (int i = 0; i < 60; ++i) produce_values("order-" + std::to_string(i), {"bad"});
  start_node();
  ASSERT_TRUE(wait_until([&] { return parse_output_lines(run_client({"parked", "list", "--json"})).size() == 60; }));
  EXPECT_EQ(parse_output_lines(run_client({"parked", "list", "--json", "--search", "17"})).at(0).at("key"), "order-17");
  EXPECT_THAT(run_client({"parked", "list", "--until", "1h"}), ExitsWithOutput(0, "No entry matches"));
  EXPECT_THAT(run_client({"parked", "trend"}), ExitsWithOutput(0, "PARKED"));
  EXPECT_THAT(run_client({"status", "--roles"}), ExitsWithOutput(0, "layby." + service + ".default.1"));
  EXPECT_THAT(run_client({"parked", "retry", wait_for_entry_id("order-1", 1), wait_for_entry_id("order-2", 1)}),
              ExitsWithOutput(1, "FAILED  cannot read bad"));

  const test::Process bulk{make_client_command({"parked", "skip", "--service", service, "--rate", "1", "--yes"}),
                           options};
  ASSERT_TRUE(wait_until([&] { return !bulk.read_stdout().empty(); }));
  bulk.send_signal(SIGINT);
  const ProcessResult cancelled = bulk.wait();
  EXPECT_THAT(cancelled, ExitsWithOutput(1, "The job was cancelled"));
  const auto skipped = static_cast<std::size_t>(std::ranges::count(cancelled.out, '\n'));
  EXPECT_EQ(parse_output_lines(run_client({"parked", "list", "--json"})).size(), 60 - skipped);
}

TEST_P(OpsCommands, ActionSurvivesAbsentOwnerAndKilledReplica) {
  produce_values("k", {"bad"});
  start_node();
  ASSERT_TRUE(wait_until([&] { return get_counts().parked == 1; }));
  const auto first = start_ops(address);
  const std::string entry_id = wait_for_entry_id("k", 1);
  const std::string standby = "127.0.0.1:" + std::to_string(test::reserve_port());
  const auto second = start_ops(standby);

  stop_node();
  ASSERT_TRUE(wait_until([&] { return run_client({"status"}).out.contains("stopped"); }));
  EXPECT_THAT(run_client({"parked", "skip", entry_id, "--yes", "--wait", "2s"}),
              ExitsWithOutput(1, "PENDING  no answer from"));
  first->send_signal(SIGKILL);
  EXPECT_EQ(first->wait().status, 128 + SIGKILL);
  EXPECT_THAT(run_client({"status"}), ExitsWithOutput(1, "start `layby ops`"));

  start_node();
  address = standby;
  EXPECT_EQ(wait_for_entry("k", 0, "resolved").at("outcome"), "SKIPPED");
  EXPECT_TRUE(wait_until(
      [&] { return parse_output_lines(run_client({"parked", "history", "--json"})).at(0).at("result") == "done"; }));
  EXPECT_EQ(read_all("layby." + service + ".default.commands").size(), 1U);
  second->send_signal(SIGTERM);
  EXPECT_EQ(second->wait().status, 0);
}

TEST_P(OpsCommands, PauseHoldsEveryShardUntilResume) {
  const auto ops = start_ops(address);
  start_node();
  ASSERT_TRUE(wait_until([&] { return run_client({"status"}).out.contains("running"); }));
  EXPECT_THAT(run_client({"pause", service}), ExitsWithOutput(0, "DONE"));
  EXPECT_EQ(parse_output_lines(run_client({"status", "--json"})).at(0).at("state"), "paused");
  produce_values("k", {"waits"});
  EXPECT_THAT(run_client({"accept-gap", service, "--yes"}), ExitsWithOutput(0, "there was no gap"));
  EXPECT_THAT(get_handled_values(), ElementsAre());
  EXPECT_THAT(run_client({"resume", service + "/default"}), ExitsWithOutput(0, "DONE"));
  EXPECT_TRUE(wait_until([&] { return get_handled_values().size() == 1; }));
  EXPECT_THAT(run_client({"pause", "absent/default"}), ExitsWithOutput(1, "REFUSED"));
}

class OpsAccess : public OpsCommands {
 protected:
  const std::string empty_status_body = R"({"replica":"fake","now":"2027-01-01T00:00:00.000Z","subscriptions":[]})";
};
LAYBY_ON_EMBEDDED(OpsAccess);

TEST_P(OpsAccess, GeneratedTokenIsPrivatePersistentAndSentOnlyToOps) {
  auto ops = start_ops(address);
  const fs::path file = fs::directory_iterator{temp_directory().path() / "layby"}->path();
  const std::string token = test::read_file(file);
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_THAT(ops->read_stderr(), Not(HasSubstr(token.substr(0, 16))));
  EXPECT_EQ(run_client({"status"}).status, 0);
  ops.reset();
  {
    std::atomic<bool> received_token = false;
    const http::Server other{{.listen = address}, http::RequestHandler{[&](const http::Request& request) {
                               if (request.find_header("Authorization")) received_token = true;
                               return http::Response{};
                             }}};
    EXPECT_THAT(run_client({"status"}), ExitsWithOutput(1, "check --ops"));
    EXPECT_FALSE(received_token);
  }
  ops = start_ops(address);
  EXPECT_EQ(test::read_file(file), token);
  options.environment["LAYBY_TOKEN"] = "wrong";
  EXPECT_THAT(run_client({"status"}), ExitsWithOutput(1, "does not know the token in LAYBY_TOKEN"));
}

TEST_P(OpsAccess, ServerErrorReportsActionAsIndeterminate) {
  options.environment["LAYBY_TOKEN"] = "any";
  std::atomic<int> status = 0;
  const http::Server ops{{.listen = address}, http::RequestHandler{[&](const http::Request& request) {
                           if (request.method == "GET") return http::Response{.body = empty_status_body};
                           return http::Response{.status = status, .body = R"({"error":"no"})"};
                         }}};
  for (const int response_status : {403, 500, 502}) {
    status = response_status;
    const ProcessResult pause = run_client({"pause", "orders/default"});
    EXPECT_EQ(pause.status, 1);
    EXPECT_EQ(pause.err.contains("1 action may still take effect"), response_status != 403) << pause.err;
  }
}

TEST_P(OpsAccess, DisconnectAfterPostReportsActionAsIndeterminate) {
  options.environment["LAYBY_TOKEN"] = "any";
  std::optional listener = test::Socket::bind_free_port();
  listener->listen();
  address = listener->url();
  const test::Process pause{make_client_command({"pause", "orders/default", "--wait", "100ms"}), options};
  {
    const test::Socket connection = listener->accept();
    listener.reset();
    ASSERT_THAT(connection.read_until("\r\n\r\n"), HasSubstr("GET"));
    connection.write("HTTP/1.1 200 OK\r\nContent-Length: " + std::to_string(empty_status_body.size()) + "\r\n\r\n" +
                     empty_status_body);
    ASSERT_THAT(connection.read_until("\r\n\r\n"), HasSubstr("POST"));
  }
  EXPECT_THAT(pause.wait(),
              AllOf(ExitsWithOutput(1, "ops does not answer"), ExitsWithOutput(1, "may still take effect")));
}

TEST_P(OpsAccess, NamedTokensHaveRolesAndAppearInHistory) {
  const auto ops =
      start_ops(address, {"--tokens", temp_directory().write("tokens", "on-call operator one\nwall viewer two\n")});
  EXPECT_THAT(run_client({"status"}), ExitsWithOutput(1, "needs a token"));
  produce_values("k", {"bad", "card-number"});
  start_node();
  options.environment["LAYBY_TOKEN"] = "two";
  const std::string entry_id = wait_for_entry_id("k", 2);
  EXPECT_THAT(run_client({"parked", "show", entry_id}),
              AllOf(ExitsWithOutput(0, "viewer"), Not(ExitsWithOutput(0, "card-number"))));
  EXPECT_THAT(run_client({"parked", "export", entry_id}), ExitsWithOutput(1, "viewer"));
  EXPECT_THAT(run_client({"parked", "skip", entry_id, "--yes"}), ExitsWithOutput(1, "viewer"));

  options.environment["LAYBY_TOKEN"] = "one";
  options.environment["LAYBY_SERVICE"] = service;
  EXPECT_THAT(run_client({"parked", "skip", "--yes"}), ExitsWithOutput(2, "say which entries"));
  EXPECT_THAT(run_client({"parked", "skip", entry_id, "--yes"}), ExitsWithOutput(0, "SKIPPED"));
  EXPECT_EQ(parse_output_lines(run_client({"parked", "history", "--json"})).at(0).at("by"), "on-call");
}

}  // namespace
}  // namespace layby
