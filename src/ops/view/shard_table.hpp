#pragma once

#include <map>
#include <set>
#include <span>
#include <vector>

#include "core/mutex.hpp"
#include "ops/view/log_record.hpp"

namespace layby::ops {

/// The shards, in memory. Thread-safe.
class ShardTable {
 public:
  /// Atomically applies those of `records` that are about shards.
  void apply_records(std::span<const LogRecord> records);

  /// These two omit retired shards, and are ordered by id.
  [[nodiscard]] std::vector<Shard> list_shards() const;
  [[nodiscard]] std::vector<Shard> list_shards(const SubscriptionId& subscription) const;
  [[nodiscard]] std::vector<Shard> list_retired_shards(const SubscriptionId& subscription) const;
  /// Includes retired subscriptions.
  [[nodiscard]] std::set<SubscriptionId> list_subscriptions() const;

 private:
  mutable core::Mutex mutex_;
  std::map<ShardId, Shard> active_shards_ LAYBY_GUARDED_BY(mutex_);
  std::map<ShardId, Shard> retired_shards_ LAYBY_GUARDED_BY(mutex_);
};

}  // namespace layby::ops
