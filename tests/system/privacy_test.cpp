#include <format>
#include <memory>
#include <string>
#include <vector>

#include "core/mutex.hpp"
#include "http/client.hpp"
#include "http/server.hpp"
#include "system/system_fixture.hpp"

namespace layby::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::SizeIs;

constexpr const char* email_domain = "@example.com";

/// A node with a console, whose HTTP handler repeats each payload in a failure's body.
class Privacy : public SystemFixture {
 protected:
  void start_node(const Strings& extra_options = {}) {
    Strings options{"--http",    handler_.get_url() + "/",
                    "--console", ops_address,
                    "--alert",   webhook_.get_url() + "/",
                    "--tokens",  temp_directory().write("tokens", "wall viewer viewer-token\n").string()};
    options.insert(options.end(), extra_options.begin(), extra_options.end());
    node = std::make_unique<Process>(make_run_command(options), operator_environment);
    for (const std::string name : {"anna", "bert", "carl"}) {
      broker().produce(
          std::vector<Record>{{.topic = topic, .key = "order-" + name.substr(0, 1), .value = name + email_domain}});
    }
    ASSERT_TRUE(wait_until([&] { return list_entries().size() == 3 && !get_alerts().empty(); })) << node->read_stderr();
  }

  [[nodiscard]] std::string get_as_viewer(const std::string& target) const {
    http::Client client{http::parse_url("http://" + ops_address)};
    const http::Response response =
        client.send_and_wait({.target = target, .headers = {{"Authorization", "Bearer viewer-token"}}}, 60s).response;
    EXPECT_EQ(response.status, 200) << target << response.body;
    return response.body;
  }

  [[nodiscard]] std::string get_alerts() {
    const core::Lock lock{mutex_};
    return alerts_;
  }

  void set_status(int status) {
    const core::Lock lock{mutex_};
    status_ = status;
  }

 private:
  core::Mutex mutex_;
  std::string alerts_ LAYBY_GUARDED_BY(mutex_);
  int status_ LAYBY_GUARDED_BY(mutex_) = 422;
  http::Server handler_{
      {}, [this](const http::Request& request) {
        const core::Lock lock{mutex_};
        return http::Response{
            status_, {}, std::format(R"({{"detail":[{{"msg":"overdrawn","input":"{}"}}]}})", request.body)};
      }};
  http::Server webhook_{{}, [this](const http::Request& request) {
                          const core::Lock lock{mutex_};
                          alerts_ += request.body;
                          return http::Response{};
                        }};

 protected:
  std::unique_ptr<Process> node;
};
LAYBY_ON_BOTH_BROKERS(Privacy);

TEST_P(Privacy, ViewersLogsAndAlertsGetOnlyTheCause) {
  start_node();
  const JsonLines groups = parse_json_lines(run_client_command({"parked", "causes", "--json"}).out);
  ASSERT_THAT(groups, SizeIs(1));
  const std::string group_id = get_string_field(groups[0], "cause");
  const std::string entry = get_string_field(list_entries({"--key", "order-a"}).at(0), "entry");
  EXPECT_THAT(run_client_command({"parked", "retry", entry, "--yes"}).out, HasSubstr("HTTP 422: {"));
  for (const std::string& cause : {group_id, std::string{"anna@example.com"}}) {
    EXPECT_THAT(run_client_command({"parked", "retry", "--cause", cause, "--yes"}).out, HasSubstr("anna@example.com"));
    EXPECT_THAT(get_as_viewer("/v1/entries?cause=" + cause), HasSubstr(R"("total":0)"));
    EXPECT_THAT(get_as_viewer("/v1/queues?cause=" + cause), HasSubstr(R"("attention":0)"));
  }
  ASSERT_EQ(run_client_command({"parked", "skip", "--key", "order-b", "--yes"}).status, 0);
  EXPECT_THAT(run_client_command({"archive", "list", "--json"}).out, HasSubstr("bert@example.com"));

  Strings targets{"/v1/entries", "/v1/entries?status=resolved", "/v1/entries/" + entry, "/v1/causes", "/v1/archive",
                  "/v1/actions"};
  const auto has_no_detail =
      AllOf(Not(HasSubstr("example.com")), Not(HasSubstr("overdrawn")), Not(HasSubstr(group_id)));
  for (const auto& job : parse_json_lines(run_client_command({"job", "list", "--json"}).out)) {
    const std::string id = get_string_field(job, "job");
    EXPECT_THAT(get_as_viewer("/v1/jobs/" + id), has_no_detail);
    targets.insert(targets.end(), {"/v1/jobs/" + id + "/entries", "/v1/actions/job-" + id + "-0"});
  }
  for (const std::string& target : targets) {
    EXPECT_THAT(get_as_viewer(target), AllOf(HasSubstr("HTTP 422"), has_no_detail)) << target;
  }
  EXPECT_THAT(get_as_viewer("/v1/jobs") + get_as_viewer("/metrics"), has_no_detail);
  EXPECT_THAT(get_alerts(), AllOf(HasSubstr("HTTP 422"), has_no_detail));
  EXPECT_THAT(node->read_stderr(), AllOf(HasSubstr("HTTP 422"), has_no_detail));
}

TEST_P(Privacy, OnlyOperatorsGetTheDetailOfAnOutage) {
  start_node();
  set_status(503);
  std::vector<Record> records(200, {.topic = topic, .value = "dora@example.com"});
  for (std::size_t index = 0; index < records.size(); ++index) records[index].key = std::format("new-{}", index);
  broker().produce(records);
  ASSERT_TRUE(wait_until([&] { return get_alerts().contains(R"("kind":"outage")"); }));
  EXPECT_THAT(run_client_command({"status"}).out, HasSubstr("dora@example.com"));
  EXPECT_THAT(get_as_viewer("/v1/status"), AllOf(HasSubstr("HTTP 503"), Not(HasSubstr(email_domain))));
  EXPECT_THAT(get_alerts() + node->read_stderr(), Not(HasSubstr(email_domain)));
}

TEST_P(Privacy, AnImportedExceptionsMessageIsDetail) {
  start_node();
  const std::string dead_letters = make_topic(1);
  broker().produce(std::vector<Record>{{.topic = dead_letters,
                                        .key = "imported",
                                        .value = "value",
                                        .headers = {{"__connect.errors.topic", topic},
                                                    {"__connect.errors.partition", "0"},
                                                    {"__connect.errors.offset", "0"},
                                                    {"__connect.errors.exception.class.name", "java.io.IOException"},
                                                    {"__connect.errors.exception.message", "no dora@example.com"}}}});
  const ProcessResult imported = run_process(make_layby_command(
      {"import", "--service", service, "--from-topic", dead_letters, "--context", context, "--repeat", "--yes"},
      broker_arguments));
  ASSERT_EQ(imported.status, 0) << imported.err;
  ASSERT_TRUE(wait_until([&] { return list_entries().size() == 4; }));
  EXPECT_EQ(get_string_field(list_entries({"--key", "imported"}).at(0), "reason"),
            "java.io.IOException: no dora@example.com");
  EXPECT_THAT(get_as_viewer("/v1/entries?key=imported"), HasSubstr(R"("reason":"java.io.IOException",)"));
}

TEST_P(Privacy, ExposeDetailsGivesThemToEveryone) {
  start_node({"--expose-details"});
  EXPECT_THAT(get_as_viewer("/v1/entries?cause=anna@example.com"), HasSubstr("anna@example.com"));
  EXPECT_THAT(get_alerts(), HasSubstr(email_domain));
  EXPECT_THAT(node->read_stderr(), HasSubstr(email_domain));
}

}  // namespace
}  // namespace layby::test
