#include <string>

#include <gmock/gmock.h>

#include "support/brokers.hpp"
#include "support/process.hpp"
#include "support/wait.hpp"

namespace layby::test {
namespace {

class FrozenWriter : public BrokerTest {};
LAYBY_ON_EMBEDDED(FrozenWriter);

TEST_P(FrozenWriter, IsReportedWithItsProcessId) {
  const char* script = R"(
import os, signal, sqlite3, sys
database = sqlite3.connect(sys.argv[1], isolation_level=None)
database.execute("BEGIN IMMEDIATE")
print(os.getpid(), end="", flush=True)
signal.raise_signal(signal.SIGSTOP))";
  const Process writer{{"python3", "-c", script, backend().get_address()}};
  ASSERT_TRUE(wait_until([&] { return !writer.read_stdout().empty(); })) << writer.read_stderr();
  EXPECT_THAT([&] { backend().create_topic({.name = "orders"}); },
              testing::ThrowsMessage<BrokerError>(testing::HasSubstr("by process " + writer.read_stdout() + ";")));
}

}  // namespace
}  // namespace layby::test
