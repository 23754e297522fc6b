#include <format>

#include <boost/algorithm/string/replace.hpp>
#include <gmock/gmock.h>

#include "support/brokers.hpp"
#include "support/process.hpp"
#include "support/wait.hpp"

namespace layby::cli {
namespace {

using boost::replace_all_copy;
using test::make_layby_command;
using test::ProcessResult;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// Each input file format, in each whitespace and encoding variant that must parse identically.
class TextFileVariant : public testing::TestWithParam<std::string> {
 protected:
  [[nodiscard]] std::string write_variant(std::string text) const {
    const auto has_variant = [](const char* variant) { return GetParam() == variant || GetParam() == "all"; };
    if (has_variant("spaces")) text = " \t" + replace_all_copy(replace_all_copy(text, "=", " = "), "\n", "\t \n  ");
    if (has_variant("blank_lines")) text = "\n" + replace_all_copy(text, "\n", "\n\n");
    if (has_variant("no_last_line_end")) text.erase(text.find_last_not_of("\n \t") + 1);
    if (has_variant("crlf")) text = replace_all_copy(text, "\n", "\r\n");
    if (has_variant("bom")) text = "\xef\xbb\xbf" + text;
    return scratch.write("saved", text);
  }

  test::TempDirectory scratch;
  std::string data = scratch.path() / "layby.db";
};
INSTANTIATE_TEST_SUITE_P(, TextFileVariant,
                         testing::Values("clean", "bom", "crlf", "blank_lines", "spaces", "no_last_line_end", "all"),
                         [](const auto& info) { return info.param; });

TEST_P(TextFileVariant, Config) {
  const std::string file =
      write_variant(std::format("data='{}'\n[produce]\nkey-separator=' '\ntopic='orders'\n", data));
  const ProcessResult stored =
      test::run_process(make_layby_command({"produce", "--config", file}), {.input = "ann paid\n"});
  ASSERT_EQ(stored.out, "stored 1 record in orders\n") << stored.err;
  EXPECT_EQ(test::read_all(embedded(data), "orders").at(0).key, "ann");
}

TEST_P(TextFileVariant, Properties) {
  const std::string file =
      write_variant(std::format("bootstrap.servers={}\n# why\nacks=all\n", test::get_kafka_address()));
  const ProcessResult listed = test::run_process(make_layby_command({"role", "list", "-F", file}));
  EXPECT_EQ(listed.status, 0) << listed.err;
}

TEST_P(TextFileVariant, Tokens) {
  const std::string address = "127.0.0.1:" + std::to_string(test::reserve_port());
  const std::string file = write_variant("# NAME ROLE TOKEN\nann operator first\nbob viewer last\n");
  const test::Process ops{make_layby_command({"ops", "--data", data, "--listen", address, "--tokens", file})};
  const auto is_accepted = [&](const char* token) {
    const test::ProcessOptions user{.environment = {{"LAYBY_TOKEN", token}}};
    return test::run_process(make_layby_command({"status", "--ops", "http://" + address}), user).status == 0;
  };
  ASSERT_TRUE(test::wait_until([&] { return is_accepted("first") || !ops.is_running(); }));
  EXPECT_TRUE(is_accepted("last")) << ops.read_stderr();
  EXPECT_FALSE(is_accepted("other"));
}

TEST_P(TextFileVariant, JsonLines) {
  const std::string file = write_variant("{\"key\":\"ann\",\"value\":\" a \"}\n{\"key\":\"ann\",\"value\":1.50}\n");
  ASSERT_EQ(test::run_process(make_layby_command({"produce", "--data", data, "--topic", "t", "--json", file})).status,
            0);
  EXPECT_EQ(test::run_process(make_layby_command({"consume", "--data", data, "--topic", "t", "--exit", "-K", ":"})).out,
            "ann: a \nann:1.50\n");
}

TEST(MisspelledName, IsRejectedWithLocationAndSuggestion) {
  const test::TempDirectory scratch;
  const auto expect_error = [&](const char* text, const test::Strings& command, const char* location,
                                const char* hint) {
    const ProcessResult result = test::run_process(make_layby_command(command, {scratch.write("typed", text)}));
    EXPECT_NE(result.status, 0);
    EXPECT_THAT(result.err, AllOf(HasSubstr(location), HasSubstr(hint), Not(HasSubstr("secret"))));
  };
  expect_error("\nlog-levl = 'debug'\n", {"status", "--config"}, "typed: line 2", "did you mean log-level?");
  expect_error("log-level = 'loud'\n", {"status", "--config"}, "log-level in /", "debug, info, warning or error");
  expect_error(
      "# why\nsasl.jaas.config=a.PlainLoginModule required username='u' password='secret';\nsasl.pasword=secret\n",
      {"role", "list", "-F"}, "typed, line 3", "did you mean sasl.password?");
  expect_error("\nacks=1\n", {"role", "list", "-F"}, "typed, line 2", "cannot be changed");
  const std::string data = scratch.path() / "layby.db";
  expect_error("{\"value\":1}\n{\"vaule\":2}\n", {"produce", "--data", data, "--topic", "t", "--json"}, "typed, line 2",
               "did you mean value?");
  expect_error("\nann operater secret\n", {"ops", "--data", data, "--tokens"}, "typed, line 2", "viewer or operator");
}

}  // namespace
}  // namespace layby::cli
