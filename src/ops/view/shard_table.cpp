#include "ops/view/shard_table.hpp"

#include <ranges>

#include "ops/formats/formats.hpp"

namespace layby::ops {
namespace {

std::vector<Shard> select_shards(const std::map<ShardId, Shard>& shards, const SubscriptionId& subscription) {
  std::vector<Shard> selected;
  for (const auto& [id, shard] : std::ranges::subrange{shards.lower_bound({subscription}), shards.end()}) {
    if (id.subscription != subscription) break;
    selected.push_back(shard);
  }
  return selected;
}

}  // namespace

void ShardTable::apply_records(std::span<const LogRecord> records) {
  const core::Lock lock{mutex_};
  for (const LogRecord& record : records) {
    if (const auto* key = std::get_if<std::string>(&record)) {
      if (!key->starts_with(shard_prefix)) continue;
      const auto has_key = [&](const auto& item) { return get_log_key(item.first) == *key; };
      std::erase_if(active_shards_, has_key);
      std::erase_if(retired_shards_, has_key);
    } else if (const auto* shard = std::get_if<Shard>(&std::get<Change>(record).state)) {
      if (shard->retired) active_shards_.erase(shard->get_id());
      (shard->retired ? retired_shards_ : active_shards_).insert_or_assign(shard->get_id(), *shard);
    }
  }
}

std::vector<Shard> ShardTable::list_shards() const {
  const core::Lock lock{mutex_};
  return active_shards_ | std::views::values | std::ranges::to<std::vector>();
}

std::vector<Shard> ShardTable::list_shards(const SubscriptionId& subscription) const {
  const core::Lock lock{mutex_};
  return select_shards(active_shards_, subscription);
}

std::vector<Shard> ShardTable::list_retired_shards(const SubscriptionId& subscription) const {
  const core::Lock lock{mutex_};
  return select_shards(retired_shards_, subscription);
}

std::set<SubscriptionId> ShardTable::list_subscriptions() const {
  const core::Lock lock{mutex_};
  std::set<SubscriptionId> subscriptions;
  for (const auto& [id, shard] : active_shards_) subscriptions.insert(id.subscription);
  for (const auto& [id, shard] : retired_shards_) subscriptions.insert(id.subscription);
  return subscriptions;
}

}  // namespace layby::ops
