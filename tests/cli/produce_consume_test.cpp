#include <csignal>

#include <gmock/gmock.h>

#include "cli/io/record_line.hpp"
#include "support/brokers.hpp"
#include "support/process.hpp"
#include "support/terminal.hpp"
#include "support/wait.hpp"

namespace layby::cli {
namespace {

using namespace std::string_literals;
using test::make_layby_command;
using test::ProcessResult;
using test::Strings;
using test::wait_until;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

class ProduceConsume : public test::BrokerTest {
 protected:
  [[nodiscard]] Strings make_command(const char* name, Strings arguments) const {
    arguments.insert(arguments.begin(), {name, "--topic", topic});
    return make_layby_command(arguments, get_broker_flags());
  }

  [[nodiscard]] ProcessResult run_produce(std::string input, const Strings& arguments = {"--partitions", "1"}) const {
    return test::run_process(make_command("produce", arguments), {.input = std::move(input)});
  }

  /// Runs `script` in a shell, with the command as "$@".
  static ProcessResult run_in_shell(const std::string& script, Strings words, const std::string& input = "") {
    words.insert(words.begin(), {"bash", "-o", "pipefail", "-c", script, "bash"});
    return test::run_process(words, {.input = input});
  }

  static std::string generate_lines(int count, std::size_t padding) {
    std::string text;
    for (int i = 0; i < count; ++i) text += std::to_string(i) + std::string(padding, '.') + "\n";
    return text;
  }

  std::string topic = test::make_unique_name("topic");
};
LAYBY_ON_BOTH_BROKERS(ProduceConsume);

TEST_P(ProduceConsume, RoundTripDropsBomLineTerminatorsAndBlankLines) {
  const ProcessResult stored =
      run_produce("\xef\xbb\xbfone\t1\t2\r\n\r\n  \n\tno key\nlast\t", {"-K", "\\t", "--partitions", "1"});
  EXPECT_EQ(stored.out, "stored 3 records in " + topic + "\n") << stored.err;
  EXPECT_EQ(test::run_process(make_command("consume", {"--exit", "-K", "="})).out, "one=1\t2\n=no key\nlast=\n");
  EXPECT_EQ(test::run_process(make_command("consume", {"--exit"})).out, "1\t2\nno key\n\n");
}

TEST_P(ProduceConsume, JsonFromConsumeIsInputForProduce) {
  const std::string source = make_topic();
  const Record binary_record{.topic = source, .key = "\xff\0"s, .headers = {{"a", std::nullopt}, {"a", "\x80"}}};
  broker().produce(std::vector{binary_record, Record{.topic = source, .value = "é\n"}});
  const ProcessResult json =
      test::run_process(make_layby_command({"consume", "--topic", source, "--json", "--exit"}, get_broker_flags()));
  ASSERT_EQ(run_produce(json.out, {"--json", "--partitions", "1"}).status, 0) << json.out;

  const auto get_content = [](const Record& record) { return std::tuple{record.key, record.value, record.headers}; };
  const std::vector<Record> copy = read_all(topic);
  EXPECT_EQ(get_content(copy.at(0)), get_content(binary_record));
  EXPECT_EQ(get_content(copy.at(1)), get_content({.value = "é\n"}));
}

TEST_P(ProduceConsume, SpooledInputKeepsItsOrder) {
  const std::string input = generate_lines(50'000, 200);
  ASSERT_EQ(run_produce(input).status, 0);
  EXPECT_TRUE(test::run_process(make_command("consume", {"--exit"})).out == input);
  const ProcessResult truncated = run_in_shell(R"("$@" | head -c 1)", make_command("consume", {"--exit"}));
  EXPECT_EQ(truncated.status, 0);
  EXPECT_EQ(truncated.err, "");
  EXPECT_THAT(run_in_shell(R"("$@" >/dev/full)", make_command("consume", {"--exit"})).err, HasSubstr("No space left"));
}

TEST_P(ProduceConsume, InvalidLineIsReportedAndNothingIsStored) {
  const auto expect_rejected = [&](const ProcessResult& result, const char* message) {
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.err, AllOf(HasSubstr(message), HasSubstr("Nothing was stored")));
    EXPECT_FALSE(backend().find_topic(topic));
  };
  expect_rejected(run_produce("a\rb\r"), "CR alone");
  expect_rejected(run_produce("a:1\n\nb\n", {"-K", ":"}), "standard input, line 3: no ':'");
  expect_rejected(run_produce("{\"value\":1}\n{\"value\":", {"--json"}), "line 2: not valid JSON");
  expect_rejected(run_produce(generate_lines(30'000, 200) + std::string(2'000'000, 'x')),
                  "line 30001: a record of 2000000 bytes");
  expect_rejected(run_produce("\xff\xfe"
                              "a\0"s),
                  "UTF-16");
}

TEST_P(ProduceConsume, ConsumeFollowsAnotherProcessUntilItIsStopped) {
  ASSERT_EQ(run_produce("first\n", {}).status, 0);
  EXPECT_EQ(backend().find_topic(topic)->partition_count, 8);
  const test::Process follower{make_command("consume", {})};
  ASSERT_TRUE(wait_until([&] { return follower.read_stdout() == "first\n"; })) << follower.read_stderr();
  ASSERT_EQ(run_produce("second\n", {}).status, 0);
  ASSERT_TRUE(wait_until([&] { return follower.read_stdout() == "first\nsecond\n"; }));
  follower.send_signal(SIGTERM);
  EXPECT_EQ(follower.wait().status, 0);
}

TEST_P(ProduceConsume, MissingTopicAndUsageErrorsHaveDistinctExitStatuses) {
  const ProcessResult missing = test::run_process(make_command("consume", {"--exit"}));
  EXPECT_EQ(missing.status, 1);
  EXPECT_THAT(missing.err, HasSubstr(topic + " does not exist"));

  broker().create_topic(topic, 2);
  for (const Strings& invalid_options : std::vector<Strings>{{"--partitions", "3"},
                                                             {"--partitions", "0"},
                                                             {"-K", ""},
                                                             {"-K", ":", "--json"},
                                                             {"no-such-file"},
                                                             {temp_directory().path()}}) {
    EXPECT_EQ(run_produce("a:b\n", invalid_options).status, 2) << invalid_options.front();
  }
  EXPECT_TRUE(read_all(topic).empty());
}

class EmbeddedProduceConsume : public ProduceConsume {};
LAYBY_ON_EMBEDDED(EmbeddedProduceConsume);

TEST_P(EmbeddedProduceConsume, EscapesControlCharactersOnTerminal) {
  ASSERT_EQ(run_produce("\x1b[2J\xc2\x9b\x7f\n").status, 0);
  const test::Terminal plain;
  const test::Terminal json;
  EXPECT_EQ(run_in_shell(R"("$@" >)" + plain.path(), make_command("consume", {"--exit"})).status, 0);
  EXPECT_EQ(run_in_shell(R"("$@" >)" + json.path(), make_command("consume", {"--exit", "--json"})).status, 0);
  EXPECT_EQ(plain.read_line(), R"(\x1b[2J\xc2\x9b\x7f)");
  EXPECT_THAT(json.read_line(), HasSubstr(R"("\u001b[2J\u009b\u007f")"));
}

TEST_P(EmbeddedProduceConsume, KilledProducerLeavesPrefixOfInput) {
  broker().create_topic(topic, 1);
  const std::string input = generate_lines(300'000, 100);
  {
    const test::Process writer{make_command("produce", {}), {.input = input}};
    ASSERT_TRUE(wait_until([&] { return backend().get_bounds({topic, 0}, broker::Isolation::committed).end > 0; }));
  }
  const std::string stored_text = test::run_process(make_command("consume", {"--exit"})).out;
  EXPECT_TRUE(!stored_text.empty() && input.starts_with(stored_text));
  EXPECT_EQ(run_produce("after\n").status, 0);
}

TEST_P(EmbeddedProduceConsume, WriteErrorIsReportedAndKeepsStoredRecords) {
  ASSERT_EQ(run_produce("kept\n").status, 0);
  const ProcessResult failed =
      run_in_shell(R"(trap '' XFSZ; ulimit -f 400; "$@")", make_command("produce", {}), generate_lines(3'000, 200));
  EXPECT_EQ(failed.status, 1);
  EXPECT_THAT(failed.err, AllOf(HasSubstr("check the disk"), HasSubstr("The first 0 records were stored")));
  EXPECT_EQ(test::run_process(make_command("consume", {"--exit"})).out, "kept\n");
}

TEST(BrokerOptions, RequiresExactlyOneBroker) {
  const test::TempDirectory scratch;
  const auto get_usage_error = [](const Strings& flags) {
    const ProcessResult result = test::run_process(make_layby_command({"consume", "--topic", "t"}, flags));
    EXPECT_EQ(result.status, 2);
    return result.err;
  };
  EXPECT_THAT(get_usage_error({}), HasSubstr("name a broker"));
  EXPECT_THAT(get_usage_error({"-b", test::get_kafka_address(), "--data", scratch.path() / "a.db"}),
              HasSubstr("name one broker"));
  EXPECT_THAT(get_usage_error({"-b", test::get_kafka_address(), "-X", "secret"}),
              AllOf(HasSubstr("-X"), Not(HasSubstr("secret"))));
  EXPECT_TRUE(std::filesystem::is_empty(scratch.path()));
}

TEST(BrokerOptions, KafkaSettingOverridesKcatFile) {
  const test::TempDirectory scratch;
  const std::string file =
      scratch.write("kcat.conf", "bootstrap.servers=" + test::get_kafka_address() + "\nsecurity.protocol=ssl\n");
  const Strings produce{"produce", "--topic", test::make_unique_name("topic"), "-F",
                        file,      "-X",      "security.protocol=plaintext"};
  const ProcessResult result = test::run_process(make_layby_command(produce), {.input = "a\n"});
  EXPECT_EQ(result.status, 0) << result.err;
}

TEST(JsonLine, StoresNonStringValuesVerbatim) {
  for (const std::string value : {"1.10", "-0", "123456789012345678901234567890", "1E+999", "true", "[ 1.0,\t2 ]",
                                  R"({"b": 0.1000000000000000055511, "a": "\u00e9}", "a": {}})"}) {
    EXPECT_EQ(parse_json_line(R"( {"key": 7 , "value": )" + value + " } ").value, value);
    EXPECT_EQ(parse_json_line(R"({"value":)" + value + R"(,"key":1.50})").key, "1.50");
  }
  EXPECT_EQ(parse_json_line(R"({"value": "\u00e9\n"})").value, "é\n");
  EXPECT_EQ(parse_json_line(R"({"value": null})").value, std::nullopt);
  EXPECT_THAT(parse_json_line(R"({"value": "", "headers": [{"name": "a"}]})").headers, ElementsAre(Header{"a"}));
}

TEST(JsonLine, RejectsMalformedOrAmbiguousInput) {
  const std::map<std::string, std::string> lines{{"[1]", "not a JSON object"},
                                                 {R"({"order": 1})", R"(unknown field "order")"},
                                                 {R"({"key": "a"})", "tombstone"},
                                                 {R"({"value": 1, "value": 2})", "twice"},
                                                 {R"({"value": 1} {"value": 2})", "one record on each line"},
                                                 {R"({"value": 1,})", "column"},
                                                 {R"({"value": 1)", "column"},
                                                 {R"({"value": 01})", "column"},
                                                 {R"({"value" 1})", "column"},
                                                 {"{\"value\": \"\xff\"}", "column"},
                                                 {R"({"value_base64": "!"})", "base64"},
                                                 {R"({"value": 1, "headers": {"a": "b"}})", "headers read"},
                                                 {R"({"value": )" + std::string(100'000, '['), "too deep"}};
  for (const auto& line : lines) {
    EXPECT_THAT([&] { parse_json_line(line.first); }, ThrowsMessage<FormatError>(HasSubstr(line.second)));
  }
}

}  // namespace
}  // namespace layby::cli
