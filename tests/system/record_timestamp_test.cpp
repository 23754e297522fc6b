#include <string>
#include <vector>

#include "system/repair_fixture.hpp"

namespace layby::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class RecordTimestamp : public RepairFixture {};
// By default, Kafka 4 refuses a timestamp in microseconds.
LAYBY_ON_EMBEDDED(RecordTimestamp);

TEST_P(RecordTimestamp, IsShownAsNoneOrAsTheStoredNumberIfItIsNoDate) {
  start_ops();
  start_node();
  for (const Duration::rep timestamp : {-1L, 1'798'902'100'000'000L, 1'798'902'100'000L}) {
    broker().produce(
        std::vector<Record>{{.topic = topic, .key = "key", .value = "bad", .timestamp = Time{Duration{timestamp}}}});
  }
  const std::string id = wait_for_entry("key", 3);
  EXPECT_THAT(run_and_expect_success({"parked", "show", id}),
              AllOf(HasSubstr("timestamp none\n"), HasSubstr("timestamp 1798902100000000\n"),
                    HasSubstr("timestamp 2027-01-02T15:01:40.000Z\n")));
  EXPECT_THAT(run_and_expect_success({"parked", "export", id}),
              AllOf(HasSubstr(R"("timestamp":-1,)"), HasSubstr(R"("timestamp":1798902100000000,)")));
}

}  // namespace
}  // namespace layby::test
