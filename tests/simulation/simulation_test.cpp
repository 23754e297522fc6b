#include <gmock/gmock.h>

#include "simulation/simulate.hpp"

namespace layby::simulation {
namespace {

std::vector<Report> run_seeds(std::uint64_t first, std::uint64_t count, const Options& options = {}) {
  std::vector<Report> all;
  simulate(first, count, options, [&](const Report& report) {
    all.push_back(report);
    return true;
  });
  return all;
}

TEST(Simulation, FixedSeedsPassAndReachEveryFaultAndRarePath) {
  Counts totals;
  const std::vector<Report> all = run_seeds(1, 300);
  ASSERT_EQ(all.size(), 300);
  for (const Report& report : all) {
    EXPECT_EQ(report.failures, "") << "make simulate SEED=" << report.seed;
    for (const auto& [what, times] : report.counts) totals[what] += times;
  }
  for (const char* what : {"fault: crash",
                           "fault: crash in a commit",
                           "fault: freeze",
                           "fault: freeze in a commit",
                           "fault: cut link",
                           "fault: broker outage",
                           "fault: skewed clock",
                           "fault: clock jump",
                           "fault: lost commit",
                           "fault: late commit",
                           "fault: unanswered commit",
                           "fault: late mint",
                           "fault: late append",
                           "fault: repeated append",
                           "fault: process joins",
                           "fault: process leaves",
                           "fault: handler outage",
                           "fault: hanging call",
                           "fault: source growth",
                           "broker: records refused",
                           "checked: handler outages",
                           "checked: parked keys that changed shard",
                           "checked: waits that outlasted their term",
                           "fault: racing actions",
                           "fault: action sent twice",
                           "broker: records compacted away",
                           "broker: writes fenced",
                           "broker: transactions timed out",
                           "checked: actions: retry done",
                           "checked: actions: skip done",
                           "checked: actions: skip refused",
                           "checked: healthy records timed",
                           "checked: records that succeeded twice",
                           "checked: records emitted",
                           "checked: actions: replace done",
                           "jobs finished",
                           "jobs cancelled",
                           "log: handed over",
                           "log: the process died each time",
                           "log: no answer within",
                           "ops event: silent"}) {
    EXPECT_GT(totals[what], 0) << what;
  }
}

TEST(Simulation, ASeedReplaysExactlyAloneOrAfterOthersTracedOrNot) {
  std::FILE* trace = std::tmpfile();
  std::set<std::uint64_t> fingerprints;
  for (const Report& report : run_seeds(1001, 20)) {
    const Report again = run_seeds(report.seed, 1, {.trace = trace}).at(0);
    EXPECT_EQ(again.fingerprint, report.fingerprint) << report.seed;
    EXPECT_EQ(again.counts, report.counts) << report.seed;
    fingerprints.insert(report.fingerprint);
  }
  EXPECT_EQ(fingerprints.size(), 20);
  std::fclose(trace);
}

TEST(Simulation, ASeedThatCrashesFailsAndTheNextOnesRun) {
  const Options options{.bug = {.plan = [](const Plan&) { std::abort(); }}};
  const std::vector<Report> all = run_seeds(1, 2, options);
  ASSERT_EQ(all.size(), 2);
  EXPECT_EQ(all[1].seed, 2);
  EXPECT_THAT(all[1].failures, testing::HasSubstr("died of signal"));
}

}  // namespace
}  // namespace layby::simulation
