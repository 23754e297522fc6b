#include "subscription/ownership/commit_budget.hpp"

#include <chrono>
#include <cstddef>

#include <gtest/gtest.h>

namespace layby::subscription {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t mebibyte = 1 << 20;
constexpr Time start_time{1h};

CommitBudget make_budget(std::size_t committed_bytes) {
  CommitBudget budget;
  budget.advance(start_time, 0ms);
  budget.start_commit(committed_bytes);
  budget.finish_commit(committed_bytes);
  return budget;
}

TEST(CommitBudget, AllowsOneSecondOfTheAcceptedRateInFlight) {
  CommitBudget budget = make_budget(100 * mebibyte);
  budget.start_commit(9 * mebibyte);
  EXPECT_TRUE(budget.can_start_commit(mebibyte));
  EXPECT_FALSE(budget.can_start_commit(mebibyte + 1));
  budget.advance(start_time + 11s, 0ms);
  EXPECT_EQ(budget.get_max_commit_bytes(), mebibyte / 2);
}

TEST(CommitBudget, NeitherAnOversizedNorAStuckCommitBlocksForEver) {
  CommitBudget budget = make_budget(0);
  EXPECT_TRUE(budget.can_start_commit(50 * mebibyte));
  budget.start_commit(50 * mebibyte);
  EXPECT_FALSE(budget.can_start_commit(1));
  budget.advance(start_time + 1s, 0ms);
  EXPECT_TRUE(budget.can_start_commit(1));
}

TEST(CommitBudget, WaitsWhileThrottledAndThenUsesSmallerCommits) {
  CommitBudget budget = make_budget(10 * mebibyte);
  budget.advance(start_time + 1s, 500ms);
  budget.advance(start_time + 9s, 500ms);
  EXPECT_FALSE(budget.can_start_commit(1));
  budget.advance(start_time + 12s, 0ms);
  EXPECT_TRUE(budget.can_start_commit(1));
  EXPECT_TRUE(budget.is_throttled());
  EXPECT_EQ(budget.get_max_commit_bytes(), mebibyte / 16);
  budget.advance(start_time + 20s, 0ms);
  EXPECT_FALSE(budget.is_throttled());
}

TEST(CommitBudget, MakesProgressWhileOtherClientsUseUpTheQuota) {
  CommitBudget budget = make_budget(0);
  budget.advance(start_time, 500ms);
  budget.advance(start_time + 12s, 500ms);
  EXPECT_TRUE(budget.can_start_commit(1));
  budget.start_commit(1);
  budget.finish_commit(1);
  EXPECT_FALSE(budget.can_start_commit(1));
  budget.advance(start_time + 13s, 500ms);
  EXPECT_TRUE(budget.can_start_commit(1));
}

}  // namespace
}  // namespace layby::subscription
