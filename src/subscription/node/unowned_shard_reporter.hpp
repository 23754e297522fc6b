#pragma once

#include <map>
#include <span>
#include <stop_token>
#include <vector>

#include "core/mutex.hpp"
#include "ledger/formats.hpp"
#include "subscription/node/context.hpp"
#include "subscription/source/unread_lag.hpp"

namespace layby::subscription {

/// Makes the summaries of shards that have no owner because no node's handler is ready, from their ledgers. They have
/// an empty `owner` and the stamp of the last commit, so every node makes the same, and the next owner's replace them.
class UnownedShardReporter {
 public:
  explicit UnownedShardReporter(const SubscriptionContext& context) : context_(context) {}

  /// Reports exactly `shards` from now on. For one thread at a time. Throws BrokerError.
  void report_shards(std::span<const Partition> shards, const std::stop_token& stop);

  /// Thread-safe.
  [[nodiscard]] std::vector<ShardSummary> get_summaries() const;

 private:
  struct Snapshot {
    /// The end of the ledger partition just before it was read.
    Offset ledger_end = 0;
    ShardSummary summary;
    std::vector<ledger::Position> positions;
  };

  void refresh_snapshots(std::span<const Partition> shards, const std::stop_token& stop);

  const SubscriptionContext& context_;
  UnreadLagMeter meter_{context_};
  std::map<Partition, Snapshot> snapshots_;

  mutable core::Mutex mutex_;
  std::vector<ShardSummary> summaries_ LAYBY_GUARDED_BY(mutex_);
};

}  // namespace layby::subscription
