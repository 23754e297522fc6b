#include "subscription/shard/process_crash_detector.hpp"

#include <optional>

#include <gtest/gtest.h>

#include "ledger/formats.hpp"

namespace layby::subscription {
namespace {

TEST(ProcessCrashDetector, ARestartWithinTheProcessKeepsTheCrashCountAndClearsTheSuspect) {
  for (const int crash_count : {0, 1, 2}) {
    ledger::Checkpoint checkpoint{
        .clean_shutdown = false, .crash_count = crash_count, .suspect = ledger::CrashSuspect{"orders", 0, 7, 2}};
    discount_local_restart(checkpoint);
    SuspectLock turn;
    ProcessCrashDetector{checkpoint, turn}.write(checkpoint);
    EXPECT_EQ(checkpoint.crash_count, crash_count);
    EXPECT_EQ(checkpoint.suspect, std::nullopt);
  }
}

}  // namespace
}  // namespace layby::subscription
