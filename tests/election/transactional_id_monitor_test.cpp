#include "election/transactional_id_monitor.hpp"

#include <gtest/gtest.h>

namespace layby::election {
namespace {

using namespace std::chrono_literals;

class TransactionalIdMonitorTest : public testing::Test {
 protected:
  IdUsage add_sample(Time began, std::int16_t epoch = 1) {
    return monitor.add_sample(broker::Transaction{{7, epoch}, began}, tracker, now, now);
  }

  Time now{100h};
  LeaseTracker tracker{10s};
  TransactionalIdMonitor monitor{10s};
};

TEST_F(TransactionalIdMonitorTest, SecondForeignTransactionIsAConflictUntilTheIdIsIdleForALease) {
  EXPECT_EQ(add_sample(now - 1s), IdUsage::undetermined);
  const Time began = now += 2s;
  EXPECT_EQ(add_sample(began), IdUsage::conflicting);
  now += 9s;
  EXPECT_EQ(add_sample(began), IdUsage::conflicting);
  now += 1s;
  EXPECT_EQ(add_sample(began), IdUsage::available);
}

TEST_F(TransactionalIdMonitorTest, ProducerWithANewEpochForEachCommitIsAConflictAtItsThirdTransaction) {
  EXPECT_EQ(add_sample(now, 1), IdUsage::undetermined);
  EXPECT_EQ(add_sample(now += 1s, 2), IdUsage::undetermined);
  EXPECT_EQ(add_sample(now += 1s, 3), IdUsage::conflicting);
}

TEST_F(TransactionalIdMonitorTest, OldTransactionIsIdleAtOnceUnlessClockSkewIsTolerated) {
  EXPECT_EQ(add_sample(now - 1min), IdUsage::available);
  monitor.tolerate_clock_skew();
  EXPECT_EQ(add_sample(now - 1min), IdUsage::undetermined);
}

TEST_F(TransactionalIdMonitorTest, TransactionOfAResignedMemberIsNoConflict) {
  const Role role{"role"};
  tracker.apply_record(*decode_record(make_lease_record(role, {MemberId{"member"}, {7, 1}}, Term{1})), now);
  tracker.apply_record(*decode_record(make_tombstone({role})), now);
  EXPECT_EQ(add_sample(now), IdUsage::available);
}

}  // namespace
}  // namespace layby::election
