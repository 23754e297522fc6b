#include <gmock/gmock.h>

#include "support/process.hpp"

namespace layby::cli {
namespace {

/// Returns the candidates that the bash completion script offers at the end of `line`.
std::string get_completions(const std::string& line) {
  const char* complete_script =
      R"(source "$0"; COMP_LINE="layby $2" COMP_POINT=$((6 + ${#2})); _layby "$1"; echo "${COMPREPLY[@]}")";
  const char* script = LAYBY_SOURCE_DIR "/packaging/completion/layby.bash";
  return test::run_process({"bash", "-c", complete_script, script, LAYBY_BINARY, line}).out;
}

TEST(Completion, OffersCommandsOptionsAndChoices) {
  EXPECT_EQ(get_completions("pa"), "parked pause\n");
  EXPECT_EQ(get_completions("role "), "list describe\n");
  EXPECT_EQ(get_completions("run -b host:9092 --max-"), "--max-retries --max-backoff\n");
  EXPECT_EQ(get_completions("parked list --log-"), "--log-level --log-format\n");
  EXPECT_EQ(get_completions("--log-format "), "text json\n");
  EXPECT_EQ(get_completions("produce --json --part"), "--partitions\n");
  EXPECT_EQ(get_completions("run --start "), "earliest latest\n");
  EXPECT_EQ(get_completions("parked list --status a"), "attention\n");
  EXPECT_EQ(get_completions("parked mark --yes "), "recoverable unrecoverable\n");
  EXPECT_EQ(get_completions("plan run o"), "ops\n");
}

TEST(Completion, OffersNothingForFreeFormValues) {
  EXPECT_EQ(get_completions("--config "), "\n");
  EXPECT_EQ(get_completions("parked mark recoverable "), "\n");
  EXPECT_EQ(get_completions("--config role "), get_completions(""));
  EXPECT_EQ(get_completions("elect billing -- ls --l"), "\n");
}

}  // namespace
}  // namespace layby::cli
