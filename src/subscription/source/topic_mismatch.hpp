#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/mutex.hpp"
#include "subscription/node/context.hpp"
#include "subscription/ownership/liveness_table.hpp"
#include "subscription/source/unread_lag.hpp"

namespace layby::subscription {

/// Reports nodes of one subscription whose topic lists differ. A shard reads only its owner's topics, so the others
/// stay unread in that shard.
class TopicMismatchDetector {
 public:
  explicit TopicMismatchDetector(const SubscriptionContext& context) : context_(context) {}

  /// Sets or clears the problem, and measures the lag in the topics that only other nodes read. For one thread at a
  /// time. Throws BrokerError.
  void compare_topics(const NodesByTopics& nodes_by_topics);

  /// Adds the shard's lag in those topics to `summary`. Thread-safe.
  void add_unread_lag(ShardSummary& summary) const;

 private:
  const SubscriptionContext& context_;
  UnreadLagMeter meter_{context_};
  mutable core::Mutex mutex_;
  std::map<Partition, std::int64_t> unread_lags_ LAYBY_GUARDED_BY(mutex_);
};

}  // namespace layby::subscription
