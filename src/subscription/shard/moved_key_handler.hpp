#pragma once

#include <memory>

#include "subscription/repartition/pending_keys.hpp"
#include "subscription/shard/cached_clock.hpp"
#include "subscription/shard/change_set.hpp"
#include "subscription/shard/key_scheduler.hpp"
#include "subscription/shard/key_table.hpp"
#include "subscription/shard/partition_set.hpp"
#include "subscription/shard/retry_executor.hpp"

namespace layby::subscription {

/// Makes a key wait for its earlier records in another shard after a repartitioning, as its topic's RepartitionGate
/// requires. It has no state of its own. Guarded by the shard's lock.
class MovedKeyHandler {
 public:
  MovedKeyHandler(const Limits& limits, const CachedClock& clock, const KeyTable& keys, PartitionSet& intake,
                  ChangeSet& changes, KeyScheduler& scheduler, RetryExecutor& retries)
      : limits_(limits),
        clock_(clock),
        keys_(keys),
        intake_(intake),
        changes_(changes),
        scheduler_(scheduler),
        retries_(retries) {}

  /// Does nothing unless `target` is still one of the shard's targets.
  void apply_pending_keys(const RepartitionTarget& target, std::shared_ptr<const PendingKeys> snapshot);
  /// Requires that the head record of `queue` is loaded. Returns true if the queue has been delayed or deactivated.
  bool defer_if_moved(KeyQueue& queue) {
    return (intake_.is_repartitioning() || queue.has_entry()) && apply_gate(queue);
  }

 private:
  bool apply_gate(KeyQueue& queue);

  const Limits& limits_;
  const CachedClock& clock_;
  const KeyTable& keys_;
  PartitionSet& intake_;
  ChangeSet& changes_;
  KeyScheduler& scheduler_;
  RetryExecutor& retries_;
};

}  // namespace layby::subscription
