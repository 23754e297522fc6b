#include "subscription/node/published_ledger.hpp"

namespace layby::subscription {

std::vector<ShardSummary> PublishedLedger::summaries() {
  std::vector<ShardSummary> summaries = NodeLedger::summaries();
  for (const NodeSubscription& subscription : subscriptions_)
    summaries.append_range(subscription.get_unowned_summaries());
  return summaries;
}

}  // namespace layby::subscription
