#include <format>

#include "support/terminal.hpp"
#include "system/system_fixture.hpp"

namespace layby::test {
namespace {

using boost::json::parse;
using testing::HasSubstr;
using testing::MatchesRegex;

constexpr const char* traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

class Conventions : public SystemFixture {
 protected:
  /// Gives all records the same key, so that they are delivered in order.
  void produce(std::vector<Record> records) {
    for (Record& record : records) {
      record.topic = topic;
      record.key = "ann";
    }
    broker().produce(records);
  }

  void produce_two_traced() {
    const Record traced{.value = "v", .headers = {{"traceparent", traceparent}, {"tracestate", "shop=7"}}};
    produce({traced, traced});
  }

  /// Parks the key, and then has another node deliver both its records from the ledger.
  void park_and_retry(Strings handler, const ProcessOptions& user = {}) {
    start_ops();
    handler.insert(handler.end(), {"--attempts", "1", "--max-retries", "0"});
    Strings until_idle_options = handler;
    until_idle_options.emplace_back("--until-idle");
    ASSERT_THAT(run_process(make_run_command(until_idle_options), user).out, HasSubstr("parked 1, held 2"));
    const Process node{make_run_command(handler), user};
    ASSERT_TRUE(wait_until([&] { return !list_entries().empty(); }));
    ASSERT_THAT(run_client_command({"parked", "retry", get_string_field(list_entries().at(0), "id")}).out,
                HasSubstr("RETRIED"));
    ASSERT_TRUE(wait_until([&] { return list_entries().empty(); }));
  }

  [[nodiscard]] Process start_sdk(const char* failures) const {
    return Process{{LAYBY_SOURCE_DIR "/.toolchain/python/bin/python", LAYBY_SOURCE_DIR "/tests/cloudevents/receiver.py",
                    port, failures}};
  }

  std::string port = std::to_string(reserve_port());
  std::string url = "http://127.0.0.1:" + port;
};
LAYBY_ON_BOTH_BROKERS(Conventions);

TEST_P(Conventions, TheCloudEventsSdkParsesEachKindOfRecord) {
  const Process sdk = start_sdk("0");
  const std::string structured = R"({"specversion":"1.0","id":"8","source":"/shop","type":"paid","data":[1]})";
  produce({{.value = R"({"total":12})", .headers = {{"content-type", "application/json"}}},
           {.value = "\xff"},
           {.value = std::nullopt},
           {.value = "paid",
            .headers = {{"ce_specversion", "1.0"},
                        {"ce_id", "7"},
                        {"ce_source", "/shop"},
                        {"ce_type", "paid"},
                        {"ce_time", "2026-05-04T03:02:01Z"},
                        {"ce_subject", "zoë \"100%41\""},
                        {"ce_traceparent", traceparent},
                        {"content-type", "text/plain"}}},
           {.value = structured, .headers = {{"content-type", "application/cloudevents+json"}}}});
  ASSERT_EQ(run_process(make_run_command({"--http", url, "--until-idle"})).out, "handled 5, parked 0, held 0\n")
      << sdk.read_stderr();

  const JsonLines deliveries = parse_json_lines(sdk.read_stdout());
  ASSERT_EQ(deliveries.size(), 5);
  const auto& wrapped = deliveries[0].at("event");
  EXPECT_EQ(wrapped.at("id"), deliveries[0].at("layby-id"));
  EXPECT_EQ(get_string_field(wrapped, "source"), "/topics/" + topic);
  EXPECT_EQ(get_string_field(wrapped, "type"), "layby.record");
  EXPECT_EQ(deliveries[0].at("data"), parse(R"({"total":12})"));
  EXPECT_EQ(get_string_field(deliveries[1], "data"), R"(b'\xff')");
  EXPECT_TRUE(deliveries[2].at("data").is_null());
  EXPECT_EQ(deliveries[3].at("event"), parse(std::format(R"({{
    "specversion": "1.0", "id": "7", "source": "/shop", "type": "paid", "time": "2026-05-04 03:02:01+00:00",
    "subject": "zoë \"100%41\"", "traceparent": "{}", "datacontenttype": "text/plain"}})",
                                                         traceparent)));
  EXPECT_EQ(get_string_field(deliveries[4].at("event"), "id"), "8");
  EXPECT_EQ(deliveries[4].at("data"), parse("[1]"));
}

TEST_P(Conventions, EventAndTraceContextSurviveParking) {
  const Process sdk = start_sdk("1");
  produce_two_traced();
  ASSERT_NO_FATAL_FAILURE(park_and_retry({"--http", url}));
  const JsonLines deliveries = parse_json_lines(sdk.read_stdout());
  ASSERT_EQ(deliveries.size(), 3);
  EXPECT_EQ(deliveries[0], deliveries[1]);
  for (const auto& delivery : deliveries) {
    EXPECT_EQ(get_string_field(delivery, "traceparent"), traceparent);
    EXPECT_EQ(get_string_field(delivery, "tracestate"), "shop=7");
  }
}

TEST_P(Conventions, ExecHandlerGetsTraceContextAfterParking) {
  produce_two_traced();
  const std::string deliveries = temp_directory().path() / "seen";
  ASSERT_NO_FATAL_FAILURE(
      park_and_retry({"--exec", R"sh(echo "$TRACEPARENT $TRACESTATE" >>"$SEEN"; test "$(wc -l <"$SEEN")" != 1)sh"},
                     {.environment = {{"SEEN", deliveries}, {"TRACEPARENT", "of-layby"}}}));
  EXPECT_EQ(read_file(deliveries), std::format("{0} shop=7\n{0} shop=7\n{0} shop=7\n", traceparent));
}

TEST_P(Conventions, InvalidTraceparentIsNotPropagated) {
  produce({{.value = "v", .headers = {{"traceparent", "not one"}}}});
  EXPECT_EQ(run_process(make_run_command({"--exec", R"(echo "[$TRACEPARENT$TRACESTATE]")", "--until-idle"}),
                        {.environment = {{"TRACEPARENT", traceparent}, {"TRACESTATE", "a=b"}}})
                .out,
            "[]\nhandled 1, parked 0, held 0\n");
}

TEST_P(Conventions, ListReportsThatNoServiceHasPublished) {
  start_ops();
  EXPECT_THAT(run_client_command({"parked", "list"}).err, HasSubstr("No service reports here"));
}

TEST_P(Conventions, LogLineHasTimeAndLevelAndColorOnlyOnTerminal) {
  const auto run_with_log_file = [&](const std::string& file) {
    Strings command{"sh", "-c", R"("$@" 2>"$0")", file};
    const Strings produce =
        make_layby_command({"produce", "--topic", make_unique_name("new"), "--partitions", "1"}, broker_arguments);
    command.insert(command.end(), produce.begin(), produce.end());
    ASSERT_EQ(run_process(command, {.input = "v\n", .environment = {{"TERM", "xterm"}}}).status, 0);
  };
  const std::string time = "[0-9-]{10}T[0-9:.]{12}Z";
  const std::string file = temp_directory().path() / "log";
  run_with_log_file(file);
  EXPECT_THAT(read_file(file), MatchesRegex(time + " info created the topic new[^\n]*\n"));
  const Terminal terminal;
  run_with_log_file(terminal.path());
  EXPECT_THAT(terminal.read_line(), MatchesRegex(time + " \x1b\\[32minfo\x1b\\[m created the topic new.*"));
}

}  // namespace
}  // namespace layby::test
