#include "subscription/dispatch/call_budget.hpp"

#include <vector>

#include <gmock/gmock.h>

namespace layby::subscription {
namespace {

using namespace std::chrono_literals;

struct CallBudgetTest : testing::Test {
  void advance(Duration duration) {
    budget.tick();
    clock.advance(duration);
    budget.tick();
  }

  void complete_call(Duration latency) {
    const CallTicket ticket = budget.start_call(false);
    advance(latency);
    budget.end_call(ticket, true);
    budget.tick();
  }

  std::vector<CallTicket> fill_budget() {
    std::vector<CallTicket> tickets;
    while (budget.get_capacity() > 0) tickets.push_back(budget.start_call(false));
    return tickets;
  }

  int start_probes() {
    int probe_count = 0;
    for (; budget.allows_probe(); ++probe_count) budget.start_call(false);
    return probe_count;
  }

  ManualClock clock{Time{1h}};
  CallBudget budget{64, clock};
};

TEST_F(CallBudgetTest, RetriesHaveAShare) {
  complete_call(1ms);
  while (budget.get_scheduled_retry_capacity() > 0) budget.start_call(true);
  EXPECT_EQ(budget.get_open_count(), 32);
  while (budget.get_operator_retry_capacity() > 0) budget.start_call(true);
  EXPECT_EQ(budget.get_capacity(), 16);
}

TEST_F(CallBudgetTest, HangingCallsStopCountingOnceALaterCallHasSucceeded) {
  complete_call(1ms);
  fill_budget();
  advance(499ms);
  EXPECT_FALSE(budget.allows_probe());
  EXPECT_EQ(budget.get_next_tick(), clock.now() + 1ms);
  advance(1ms);
  ASSERT_TRUE(budget.allows_probe());
  EXPECT_EQ(budget.get_capacity(), 0);

  complete_call(1ms);
  EXPECT_EQ(budget.get_capacity(), 64);
  EXPECT_EQ(budget.get_open_count(), 64);
}

TEST_F(CallBudgetTest, AHandlerThatHangsOnEverythingGetsOnlyTheReserveMore) {
  complete_call(1ms);
  fill_budget();
  advance(20s);
  EXPECT_EQ(start_probes(), 16);
  advance(1h);
  EXPECT_EQ(budget.get_open_count(), 80);
  EXPECT_LT(budget.get_capacity(), 0);
}

TEST_F(CallBudgetTest, AHandlerThatIsSlowFromTheStartNeverGetsMoreThanTheConcurrency) {
  const std::vector<CallTicket> tickets = fill_budget();
  advance(5s);
  EXPECT_EQ(std::ssize(tickets) + start_probes(), 64);

  for (const CallTicket& ticket : tickets) budget.end_call(ticket, true);
  fill_budget();
  advance(5s);
  EXPECT_EQ(start_probes(), 0);
  EXPECT_EQ(budget.get_open_count(), 64);
}

TEST_F(CallBudgetTest, SlowCallsThatAreCommonKeepCounting) {
  for (int index = 0; index < 20; ++index) complete_call(index < 4 ? 2s : 1ms);
  budget.start_call(false);
  advance(2s);
  complete_call(1ms);
  EXPECT_EQ(budget.get_capacity(), 63);
}

TEST_F(CallBudgetTest, SlowCallsThatAreRareStopCounting) {
  for (int index = 0; index < 20; ++index) complete_call(index == 0 ? 2s : 1ms);
  budget.start_call(false);
  advance(2s);
  complete_call(1ms);
  EXPECT_EQ(budget.get_capacity(), 64);
}

TEST_F(CallBudgetTest, ASlowSuccessReleasesNothing) {
  for (int index = 0; index < 100; ++index) complete_call(1ms);
  budget.start_call(false);
  advance(1ms);
  complete_call(2s);
  EXPECT_EQ(budget.get_capacity(), 63);
}

TEST_F(CallBudgetTest, UncountedCallsAreBounded) {
  complete_call(1ms);
  for (int round = 0; round < 100; ++round) {
    for (const CallTicket& ticket : fill_budget()) budget.time_out_call(ticket);
  }
  EXPECT_EQ(budget.get_open_count(), 1064);
  EXPECT_TRUE(budget.is_at_call_limit());
  EXPECT_EQ(budget.get_operator_retry_capacity(), 0);
}

}  // namespace
}  // namespace layby::subscription
