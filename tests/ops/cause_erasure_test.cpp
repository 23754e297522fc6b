#include <string>

#include <gmock/gmock.h>

#include "samples.hpp"

namespace layby::ops {
namespace {

TEST(CauseErasure, ReachesCausesAndSummaries) {
  AggregateHarness fold;
  ParkedView view = make_parked_view(1);
  view.ref.key = "anna";
  for (const char* reason : {"anna is overdrawn", "anna is unknown", "anna is blocked"}) {
    view.reason = reason;
    view.first_cause = view.cause = Cause{reason, true};
    view.last_failed_at += 1s;
    ++view.stamp->sequence;
    fold.handle_inputs(view);
  }
  ASSERT_EQ(fold.get_entry(view).earlier_failures.at(0).cause->text, "anna is overdrawn");
  const Action retry = make_action(view, "retry");
  Answer answer = make_answer(retry, Answer::Result::failed, 9);
  answer.cause = view.cause;
  ShardSummary heartbeat = make_summary(9);
  heartbeat.outage = "HTTP 503";
  heartbeat.outage_detail = "cannot store anna";
  heartbeat.slow_keys = {{.ref = {"payments", "anna"}}};
  fold.request_action(retry);
  fold.handle_inputs(answer, heartbeat);

  fold.run_batch([&](Aggregate& aggregate) {
    aggregate.actions().erase(retry.id);
    aggregate.entries().erase(get_entry_id(view), get_sample_subscription());
    aggregate.erasures().redact_shards(get_sample_subscription(), ledger::KeyRedactor{"anna"});
  });
  std::string log;
  for (const auto& [key, value] : fold.log) log += value;
  EXPECT_THAT(log, testing::AllOf(testing::Not(testing::HasSubstr("anna")), testing::HasSubstr("HTTP 503")));
}

}  // namespace
}  // namespace layby::ops
