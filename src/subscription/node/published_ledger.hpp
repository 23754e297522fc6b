#pragma once

#include <deque>
#include <vector>

#include "subscription/node/node_ledger.hpp"

namespace layby::subscription {

/// A node's ledgers as its publisher sees them: the summaries also cover shards that the node does not own.
class PublishedLedger final : public NodeLedger {
 public:
  PublishedLedger(broker::Backend& backend, std::deque<NodeSubscription>& subscriptions, Duration lease)
      : NodeLedger(backend, subscriptions, lease), subscriptions_(subscriptions) {}

  /// Adds the shards that wait for a ready handler and, once the node has stopped, its final summaries.
  std::vector<ShardSummary> summaries() override;

 private:
  std::deque<NodeSubscription>& subscriptions_;
};

}  // namespace layby::subscription
