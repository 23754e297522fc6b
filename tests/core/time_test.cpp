#include "core/time.hpp"

#include <gtest/gtest.h>

#include "core/backoff.hpp"
#include "layby/error.hpp"

namespace layby::core {
namespace {

using namespace std::chrono_literals;

TEST(Duration, ParsesAndFormatsUnits) {
  EXPECT_EQ(parse_duration("500ms"), 500ms);
  EXPECT_EQ(parse_duration("1h30m"), 90min);
  EXPECT_EQ(parse_duration("0s"), 0s);
  EXPECT_EQ(format_duration(90min + 5ms), "1h30m5ms");
}

TEST(Duration, RejectsMalformedAndOutOfRangeText) {
  for (const char* invalid : {"", "10", "s", "-1s", "1.5s", "1 s", "1y", "99999d", "99999999999999999999s"}) {
    EXPECT_THROW(parse_duration(invalid), ConfigError) << invalid;
  }
}

TEST(Time, ParsesAndFormatsRfc3339) {
  EXPECT_EQ(parse_time("1970-01-01T01:00:01.25+01:00"), Time{1250ms});
  EXPECT_EQ(format_time(parse_time("2027-01-02T15:04:05Z")), "2027-01-02T15:04:05.000Z");
  EXPECT_EQ(parse_time("1970-01-01T00:00:01.9999999-0130"), Time{90min + 1999ms});
  for (const char* invalid : {"2027-01-02", "2027-01-02T25:04:05Z", "2027.5-01-02T15:04:05Z", "2027-01-02T15:04:05",
                              "2027-02-30T00:00:00Z", "2027-01-02T15:04:05Zx"}) {
    EXPECT_THROW(parse_time(invalid), ConfigError) << invalid;
  }
}

TEST(Backoff, DoublesUpToItsLimit) {
  EXPECT_EQ(compute_backoff(5s, 1h, 0), 5s);
  EXPECT_EQ(compute_backoff(5s, 1h, 3), 40s);
  EXPECT_EQ(compute_backoff(5s, 1h, 1'000'000'000), 1h);
}

}  // namespace
}  // namespace layby::core
