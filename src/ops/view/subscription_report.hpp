#pragma once

#include <cstdint>
#include <vector>

#include "ops/view/view.hpp"

namespace layby::ops {

/// The state of one subscription, for the status and the metrics.
struct SubscriptionReport {
  SubscriptionId id{};
  EntryStats stats{};
  /// The shards that ops knows.
  std::vector<Shard> shards{};
  /// The shard count that their summaries give.
  int shard_count = 0;
  std::uint64_t lag = 0;
  SplitKeys split_keys{};
};

/// One report for each subscription that has an open entry, or a shard that is not retired.
std::vector<SubscriptionReport> make_subscription_reports(const View& view);

}  // namespace layby::ops
