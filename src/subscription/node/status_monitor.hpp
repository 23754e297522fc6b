#pragma once

#include <thread>
#include <vector>

#include "subscription/node/context.hpp"
#include "subscription/node/unowned_shard_reporter.hpp"
#include "subscription/ownership/local_failure_tracker.hpp"
#include "subscription/ownership/membership.hpp"
#include "subscription/source/topic_mismatch.hpp"

namespace layby::subscription {

/// The thread that refreshes, once a second, the parts of a subscription's status that no running shard knows.
class StatusMonitor {
 public:
  StatusMonitor(const SubscriptionContext& context, Membership& membership, LocalFailureTracker& failures);

  void request_stop() { thread_.request_stop(); }

  /// Both are thread-safe.
  void add_unread_lag(ShardSummary& summary) const { mismatch_.add_unread_lag(summary); }
  [[nodiscard]] std::vector<ShardSummary> get_unowned_summaries() const { return unowned_.get_summaries(); }

 private:
  TopicMismatchDetector mismatch_;
  UnownedShardReporter unowned_;
  std::jthread thread_;
};

}  // namespace layby::subscription
