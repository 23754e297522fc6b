#include <gtest/gtest.h>

#include "simulation/link.hpp"
#include "subscription/outputs/output_validator.hpp"

namespace layby::simulation {
namespace {

TEST(EmitCheck, ASuccessStandsWhileTheBrokerIsAwayUnlessItsRecordsAreMalformed) {
  Random dice{1};
  Scheduler scheduler{dice, 0};
  Journal journal{scheduler, nullptr};
  Cluster cluster{scheduler, journal};
  const auto link = std::make_shared<Link>(cluster);
  link->cut_until = std::chrono::hours{1};
  Verdict sound = ok({{.topic = "receipts"}});
  Verdict malformed = ok({{.topic = "receipts"}, {.topic = "no spaces"}});

  ASSERT_TRUE(scheduler.run([&] {
    subscription::OutputValidator check{link};
    check.validate_verdict(sound);
    check.validate_verdict(malformed);
  }));
  EXPECT_EQ(sound.kind, Verdict::Kind::ok);
  EXPECT_EQ(malformed.kind, Verdict::Kind::reject);
}

}  // namespace
}  // namespace layby::simulation
