#include <cstdlib>

#include <gmock/gmock.h>

#include "cli/options/kcat_file.hpp"
#include "cli/options/sources.hpp"
#include "layby/error.hpp"
#include "support/process.hpp"

namespace layby::cli {
namespace {

using namespace std::chrono_literals;
using test::Strings;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Pair;
using testing::ThrowsMessage;

// NOLINTBEGIN(concurrency-mt-unsafe): these tests have one thread
class OptionResolution : public testing::Test {
 protected:
  OptionResolution() {
    root_.add_option(std::string{config_option}, config_, "");
    Command& group = root_.add_subcommand("group", "");
    group.add_option("--note", note, "");
    Command& leaf = group.add_subcommand("leaf", "");
    leaf.add_option("--max-wait", wait, "");
    leaf.add_option("-n,--count", count, "");
    leaf.add_option("--topic", topics, "");
    leaf.add_flag("--loud", loud, "");
    leaf.set_action([](const CommandContext&) { return 0; });
    Command& wrap = root_.add_subcommand("wrap", "");
    wrap.add_positional("ROLE", note, "the role").set_required();
    wrap.add_trailing("COMMAND", topics, "the command").set_required();
    wrap.set_action([](const CommandContext&) { return 0; });
  }

  ~OptionResolution() override {
    for (const char* name : variables_) unsetenv(name);
  }

  void set_variable(const char* name, const std::string& value) {
    setenv(variables_.emplace_back(name), value.c_str(), 1);
  }
  void set_config_file(std::string_view text) {
    set_variable("LAYBY_CONFIG", temp_directory_.write("layby.toml", text));
  }
  void parse(const Strings& arguments) { resolve_option_values(parse_command_line(root_, arguments).value()); }

  void expect_config_error(const Strings& arguments, const std::string& message) {
    EXPECT_THAT([&] { parse(arguments); },
                ThrowsMessage<ConfigError>(AllOf(HasSubstr(message), Not(HasSubstr("secret")))));
  }

  std::optional<std::string> note;
  Duration wait = 5s;
  int count = 1;
  Strings topics;
  bool loud = false;

 private:
  Command root_{"layby", ""};
  std::optional<std::filesystem::path> config_;
  test::TempDirectory temp_directory_;
  std::vector<const char*> variables_;
};
// NOLINTEND(concurrency-mt-unsafe)

TEST_F(OptionResolution, CommandLineOverridesEnvironmentOverridesFile) {
  set_config_file("count = 2\nmax-wait = \"2s\"\ntopic = [\"a\", \"b\"]\nloud = true\n");
  set_variable("LAYBY_COUNT", "3");
  set_variable("LAYBY_MAX_WAIT", "1h30m");
  parse({"group", "leaf", "-n", "4"});
  EXPECT_EQ(count, 4);
  EXPECT_EQ(wait, 90min);
  EXPECT_THAT(topics, ElementsAre("a", "b"));
  EXPECT_TRUE(loud);
  EXPECT_EQ(note, std::nullopt);
}

TEST_F(OptionResolution, MostSpecificSectionTakesPrecedence) {
  set_config_file(
      "\xef\xbb\xbf# settings\r\ncount = 2\r\nnote = 'top'\r\n[group]\r\ncount = 3\r\n[group.leaf]\r\nnote = \"a # b, "
      "c\" # why\r\n");
  parse({"group", "leaf"});
  EXPECT_EQ(count, 3);
  EXPECT_EQ(note, "a # b, c");
}

TEST_F(OptionResolution, FileValuesAreNotSplit) {
  set_config_file(R"(
topic = [
  "a,b",  # why
  'c ]',
]
note = '''
echo "one" # two
echo [three]'''
)");
  parse({"group", "leaf"});
  EXPECT_THAT(std::exchange(topics, {}), ElementsAre("a,b", "c ]"));
  EXPECT_EQ(note, "echo \"one\" # two\necho [three]");

  set_config_file(R"(topic = []
note = "a \"b\" \\ = [c]")");
  parse({"group", "leaf"});
  EXPECT_THAT(topics, ElementsAre());
  EXPECT_EQ(note, R"(a "b" \ = [c])");
}

TEST_F(OptionResolution, ListsFromDifferentSourcesAreNotMerged) {
  set_config_file("topic = [\"file\"]");
  set_variable("LAYBY_TOPIC", "a,b\nc\n");
  parse({"group", "leaf"});
  EXPECT_THAT(std::exchange(topics, {}), ElementsAre("a,b", "c"));
  parse({"group", "leaf", "--topic", "x", "y", "--topic=z"});
  EXPECT_THAT(topics, ElementsAre("x", "y", "z"));
}

TEST_F(OptionResolution, ValuesAreVerbatim) {
  for (const char* text : {"", "[a,b]", "{}", "-x", "a b", "%%", "leaf"}) {
    parse({"group", std::string{"--note="} + text, "leaf", "--loud"});
    EXPECT_EQ(std::exchange(note, {}), text);
  }
}

TEST_F(OptionResolution, ArgumentsAfterDoubleDashAreVerbatim) {
  parse({"wrap", "role", "--", "[", "--help", "", "--", "[a,b]"});
  EXPECT_THAT(topics, ElementsAre("[", "--help", "", "--", "[a,b]"));
}

TEST_F(OptionResolution, ErrorNamesSourceOfInvalidValue) {
  expect_config_error({}, "name a command: group, wrap");
  expect_config_error({"group", "leaf", "--cuont"}, "--cuont (did you mean --count?); see layby group leaf --help");
  expect_config_error({"group", "leaf", "--max_wait=secret"}, "--max_wait (did you mean --max-wait?)");
  expect_config_error({"group", "leaf", "--notes", "secret"}, "--notes (did you mean --note?)");
  expect_config_error({"group", "leaf", "--zebra"}, "there is no option --zebra; see");
  expect_config_error({"group", "leaf", "https://hooks.test/secret"}, "a URL was not expected");
  expect_config_error({"group", "laef"}, "there is no command 'laef' (did you mean leaf?)");
  expect_config_error({"group", "leaf", "-n", "1", "-n", "2"}, "--count: give it once");
  for (const char* number : {"-1", "1.5", "99999999999", "0x10", ""})
    expect_config_error({"group", "leaf", "-n", number}, "--count");
  expect_config_error({"wrap", "role"}, "-- COMMAND is required");
  expect_config_error({"group", "leaf", "--config", "/no/such.toml"}, "cannot read /no/such.toml");
  set_variable("LAYBY_MAX_WAIT", "5");
  expect_config_error({"group", "leaf"}, "LAYBY_MAX_WAIT");
}

TEST_F(OptionResolution, ErrorLocatesInvalidFileContent) {
  const std::map<std::string, std::string> messages_by_content{
      {"\ncuont = 1", "line 2: 'cuont' is not an option of any command (did you mean count?)"},
      {"[wrap]\ncount = 1", "not an option of wrap"},
      {"[grope]\ncount = 1", "[grope] is not a command (did you mean group?)"},
      {"count = 'many'", "count in /"},
      {"count = 1\nloud = true\ncount = 2", "line 3"},
      {"loud = 'maybe'", "true or false"},
      {"note: secret", "write name = "},
      {"count = 1.5", "a whole number"},
      {"note", "write name = "},
      {R"(note = "C:\secret")", "use 'single quotes'"},
      {"note =\u00a0'secret'", "line 1, column 7: invalid TOML"},
      {"note =", "write name = "},
      {"\n# a comment\ntopic = [\"a\",\n", "line 3"},
      {"note = \"a\" secret", "write name = "},
      {"topic = a, b", "write name = "},
      {"note = \"secret", "write name = "},
      {"sasl.password = \"secret\"", "[sasl] is not a command"},
      {"\xff\xfe", "UTF-16"}};
  for (const auto& [text, message] : messages_by_content) {
    SCOPED_TRACE(text);
    set_config_file(text);
    expect_config_error({"group", "leaf"}, message);
  }
}

TEST(KcatFile, ReadsPropertiesAndJavaLogins) {
  EXPECT_THAT(parse_kcat_file(R"(# a cluster
  bootstrap.servers = host\:9092

sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username='me' password="a=\"b\" #c";
)",
                              "f")
                  .settings,
              ElementsAre(Pair("bootstrap.servers", "host:9092"), Pair("sasl.username", "me"),
                          Pair("sasl.password", R"(a="b" #c)")));
}

TEST(KafkaSettings, UnknownNameGetsSpellingSuggestion) {
  EXPECT_THAT([] { kafka({{"sasl.pasword", "secret"}}); },
              ThrowsMessage<ConfigError>(AllOf(HasSubstr("(did you mean sasl.password?)"), Not(HasSubstr("secret")))));
}

TEST(KcatFile, ErrorNamesLineNumberWithoutQuotingLine) {
  for (const char* line :
       {"secret", "sasl.password: secret=", "sasl.jaas.config=OtherModule required key=\"secret\";"}) {
    EXPECT_THAT([&] { parse_kcat_file(std::string{"a=b\n"} + line, "f"); },
                ThrowsMessage<ConfigError>(AllOf(HasSubstr("f, line 2"), Not(HasSubstr("secret")))));
  }
}

}  // namespace
}  // namespace layby::cli
