#include <string>

#include <gmock/gmock.h>

#include "support/process.hpp"
#include "support/temp_directory.hpp"

namespace layby::test {
namespace {

TEST(Plan, RejectsMissingKafkaConfigFile) {
  const TempDirectory directory;
  const std::string file = directory.path() / "client.properties";
  const Strings command = make_layby_command({"plan", "ops", "-F", file});
  const ProcessResult result = run_process(command);
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, testing::HasSubstr(file));

  ASSERT_EQ(directory.write("client.properties", "security.protocol=SSL\n"), file);
  EXPECT_EQ(run_process(command).status, 0);
}

}  // namespace
}  // namespace layby::test
