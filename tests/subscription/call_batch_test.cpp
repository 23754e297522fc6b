#include "subscription/dispatch/call_batch.hpp"

#include <deque>
#include <vector>

#include <gtest/gtest.h>

namespace layby::subscription {
namespace {

struct CallBatchTest : testing::Test {
  void begin_batch(Offset call_count) {
    std::vector<OpenCall> calls;
    calls.reserve(call_count);
    for (Offset offset = 0; offset < call_count; ++offset) calls.push_back({{}, Delivery{Record{.offset = offset}}});
    batch.begin(calls);
  }

  bool reclaim() { return batch.reclaim(reclaimed_calls, reclaimed_results); }

  CallBatch batch;
  std::deque<OpenCall> reclaimed_calls;
  std::vector<CallResult> reclaimed_results;
};

TEST_F(CallBatchTest, ABlockedWorkerKeepsOnlyItsCurrentCall) {
  begin_batch(4);
  batch.add_result({batch.claim_call()->id, retry("first")});
  const OpenCall* blocked_call = batch.claim_call();
  EXPECT_TRUE(reclaim());
  EXPECT_FALSE(reclaim());
  ASSERT_EQ(reclaimed_calls.size(), 2U);
  EXPECT_EQ(reclaimed_calls.front().delivery.offset(), 2);
  ASSERT_EQ(reclaimed_results.size(), 1U);
  EXPECT_EQ(reclaimed_results.front().verdict->reason, "first");

  batch.add_result({blocked_call->id, retry("second")});
  EXPECT_EQ(batch.claim_call(), nullptr);
  const auto results = batch.end();
  ASSERT_EQ(results.size(), 1U);
  EXPECT_EQ(results.front().verdict->reason, "second");
}

TEST_F(CallBatchTest, ABatchThatEndsBetweenTwoReviewsIsNotReclaimed) {
  for (int round = 0; round < 3; ++round) {
    begin_batch(2);
    EXPECT_TRUE(reclaim());
    while (const OpenCall* call = batch.claim_call()) batch.add_result({call->id, ok()});
    EXPECT_EQ(batch.end().size(), 2U);
  }
  EXPECT_TRUE(reclaimed_calls.empty());
}

}  // namespace
}  // namespace layby::subscription
