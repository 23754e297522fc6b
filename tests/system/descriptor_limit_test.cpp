#include <string>
#include <vector>

#include "system/system_fixture.hpp"

namespace layby::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

/// 16 shards exceed 128 descriptors as 128 shards exceed 1,024, and start sooner.
class DescriptorLimit : public SystemFixture {
 protected:
  [[nodiscard]] ProcessResult run_with_limit(const std::string& ulimit_options) const {
    broker().produce(std::vector<Record>{{.topic = topic, .key = "key", .value = "value"}});
    Strings command = make_run_command({"--shards", "16", "--until-idle", "--exec", "ulimit -Sn"});
    command.insert(command.begin(), {"sh", "-c", "ulimit " + ulimit_options + R"(; exec "$@")", "sh"});
    return run_process(command);
  }
};
LAYBY_ON_KAFKA(DescriptorLimit);

TEST_P(DescriptorLimit, ALowSoftLimitIsRaisedButNotForCommands) {
  const ProcessResult result = run_with_limit("-Sn 128");
  EXPECT_EQ(result.out, "128\nhandled 1, parked 0, held 0\n") << result.err;
}

TEST_P(DescriptorLimit, ALowHardLimitIsRefused) {
  const ProcessResult result = run_with_limit("-n 128");
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, AllOf(HasSubstr("16 shards need at least"), HasSubstr("(RLIMIT_NOFILE) is 128")));
}

}  // namespace
}  // namespace layby::test
