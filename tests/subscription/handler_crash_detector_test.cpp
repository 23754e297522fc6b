#include "subscription/dispatch/handler_crash_detector.hpp"

#include <gtest/gtest.h>

namespace layby::subscription {
namespace {

using namespace std::chrono_literals;

class HandlerCrashDetectorTest : public testing::Test {
 protected:
  /// Returns whether the record is rejected.
  bool crash_call(Offset offset, bool alone = true, bool parked = false) {
    Verdict verdict = interrupted("gone");
    detector.record_call_end({make_delivery(offset), 0, parked, alone}, verdict);
    return verdict.kind == Verdict::Kind::reject;
  }
  void complete_call(Offset offset, Verdict verdict = ok()) {
    detector.record_call_end({make_delivery(offset), 0, false, true}, verdict);
  }
  static Delivery make_delivery(Offset offset) {
    return Delivery{Record{.topic = "t", .partition = 0, .offset = offset}};
  }

  ManualClock clock;
  HandlerCrashDetector detector{clock};
};

TEST_F(HandlerCrashDetectorTest, CallsGoOneAtATimeUntilEverySuspectIsCleared) {
  crash_call(1, false);
  crash_call(2, false);
  complete_call(1, unreachable("refused"));
  complete_call(2);
  EXPECT_TRUE(detector.is_isolating());
  complete_call(1, retry("an ordinary failure"));
  EXPECT_FALSE(detector.is_isolating());
}

TEST_F(HandlerCrashDetectorTest, RejectsARecordAfterTwoConfirmedCrashesWithASuccessBetween) {
  EXPECT_FALSE(crash_call(1));
  EXPECT_EQ(detector.find_exclusive_shard(), 0);
  EXPECT_FALSE(crash_call(1));
  EXPECT_EQ(detector.find_exclusive_shard(), std::nullopt);
  complete_call(100);
  EXPECT_FALSE(crash_call(1));
  EXPECT_TRUE(crash_call(1));
  EXPECT_FALSE(detector.is_isolating());
}

TEST_F(HandlerCrashDetectorTest, ACrashAtEverySecondCallRejectsNoRecord) {
  for (int crash_index = 0; crash_index < 100; ++crash_index) {
    complete_call(100 + crash_index);
    EXPECT_FALSE(crash_call(1));
  }
}

TEST_F(HandlerCrashDetectorTest, TheExclusiveShardExpires) {
  crash_call(1);
  clock.set(detector.get_next_tick());
  EXPECT_EQ(detector.find_exclusive_shard(), std::nullopt);
  EXPECT_EQ(detector.get_next_tick(), Time::max());
}

TEST_F(HandlerCrashDetectorTest, ACrashWithOtherOpenCallsIsNeverConfirmed) {
  for (int crash_index = 0; crash_index < 100; ++crash_index) {
    complete_call(100 + crash_index);
    EXPECT_FALSE(crash_call(1, false));
    EXPECT_FALSE(crash_call(2, false, true));
  }
}

TEST_F(HandlerCrashDetectorTest, ACrashOnEveryRecordRejectsNoRecord) {
  for (int crash_index = 0; crash_index < 100; ++crash_index) EXPECT_FALSE(crash_call(crash_index % 2));
}

TEST_F(HandlerCrashDetectorTest, WithoutOtherRecordsTenCrashesRejectARecord) {
  for (int crash_index = 1; crash_index <= 10; ++crash_index) {
    complete_call(1, unreachable("refused"));
    EXPECT_EQ(crash_call(1), crash_index == 10);
  }
}

TEST_F(HandlerCrashDetectorTest, AParkedSuspectIsCalledAloneAndBlocksNoCallMeanwhile) {
  for (int crash_index = 0; crash_index <= 5; ++crash_index) {
    EXPECT_EQ(crash_call(1, crash_index > 0, true), crash_index == 5);
    EXPECT_FALSE(detector.is_isolating());
    complete_call(100 + crash_index);
    detector.record_call_start(make_delivery(1));
    EXPECT_EQ(detector.is_isolating(), crash_index < 5);
  }
}

TEST_F(HandlerCrashDetectorTest, IsolationTimesOutAfterTheHandlerHasRecovered) {
  crash_call(1);
  clock.advance(1h);
  complete_call(2, unreachable("refused"));
  complete_call(2);
  EXPECT_TRUE(detector.is_isolating());
  clock.advance(20s);
  complete_call(3);
  EXPECT_FALSE(detector.is_isolating());
}

TEST_F(HandlerCrashDetectorTest, ASuspectLeavesWithItsShardAndReturnsOnlyIfUnfinished) {
  crash_call(5);
  for (const Offset next : {5, 6}) {
    detector.release_suspects(0);
    EXPECT_FALSE(detector.is_isolating());
    detector.add_shard(0, {.positions = {{.topic = "t", .next_offset = next}}});
    EXPECT_EQ(detector.is_isolating(), next == 5);
  }
}

}  // namespace
}  // namespace layby::subscription
