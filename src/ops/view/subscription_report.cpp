#include "ops/view/subscription_report.hpp"

#include <algorithm>

namespace layby::ops {

std::vector<SubscriptionReport> make_subscription_reports(const View& view) {
  auto stats_by_subscription = view.get_entry_table().count_by_subscription();
  for (const Shard& shard : view.get_shard_table().list_shards())
    stats_by_subscription.try_emplace(shard.summary.subscription);
  auto split_keys = view.get_split_key_table().find_split_keys();
  std::vector<SubscriptionReport> reports;
  for (const auto& [id, stats] : stats_by_subscription) {
    SubscriptionReport& report = reports.emplace_back(SubscriptionReport{id, stats, view.get_active_shards(id)});
    report.split_keys = split_keys[id];
    for (const Shard& shard : report.shards) {
      report.shard_count = std::max(report.shard_count, shard.summary.shards);
      report.lag += static_cast<std::uint64_t>(std::max<std::int64_t>(shard.summary.lag, 0));
    }
  }
  return reports;
}

}  // namespace layby::ops
