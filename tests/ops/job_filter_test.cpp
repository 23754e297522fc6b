#include "ops/api/job_filter.hpp"

#include <cstdint>
#include <ctime>
#include <string>

#include <gmock/gmock.h>

#include "ops/causes/cause.hpp"
#include "samples.hpp"

namespace layby::ops {
namespace {

class JobFilter : public testing::Test, public AggregateHarness {
 protected:
  void park_entry(std::uint64_t number, const std::string& cause, const std::string& detail) {
    ParkedView entry = make_parked_view(number);
    entry.reason = cause + ": " + detail;
    entry.cause = Cause{cause};
    const LogRecord record = Change{.state = Entry{.id = get_entry_id(entry), .view = entry}};
    view.apply_records({&record, 1}, view.get_position() + 1);
  }

  [[nodiscard]] std::string get_viewer_filter(const std::string& filter) const {
    return get_visible_filter({.filter = filter}, view, Visibility::causes).value();
  }
};

TEST_F(JobFilter, AViewerSeesACauseParameterOnlyIfItIsPublic) {
  park_entry(1, "HTTP 422", "no customer Smith 4711");
  park_entry(2, "exit 1", "no price");
  for (const std::string& filter : {std::string{"cause=HTTP"}, std::string{"cause=exit"},
                                    "cause=" + get_cause_id("exit 1"), std::string{"key=a"}}) {
    EXPECT_EQ(get_viewer_filter(filter), filter);
  }
  const std::string detail_id = view.get_entry_table().count_by_cause({}, 1).at(0).id;
  for (const std::string& cause : {std::string{"Smith"}, std::string{"4711"}, detail_id}) {
    EXPECT_THAT(get_viewer_filter("cause=" + cause), testing::HasSubstr("hidden")) << cause;
  }
}

TEST_F(JobFilter, ItsCostDoesNotGrowWithTheNumberOfDetails) {
  const auto measure_cpu_time = [&] {
    const std::clock_t start = std::clock();
    for (int job = 0; job < 200; ++job) EXPECT_EQ(get_viewer_filter("cause=HTTP"), "cause=HTTP");
    return std::clock() - start;
  };
  park_entry(1, "HTTP 500", "no customer");
  const std::clock_t baseline = measure_cpu_time();
  for (std::uint64_t number = 2; number < 1000; ++number) {
    std::string name = std::to_string(number);
    for (char& digit : name) digit = static_cast<char>(digit - '0' + 'k');
    park_entry(number, "HTTP 500", "no customer " + name);
  }
  EXPECT_LT(measure_cpu_time(), 5 * baseline + CLOCKS_PER_SEC / 20);
}

}  // namespace
}  // namespace layby::ops
