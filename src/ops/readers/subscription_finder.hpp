#pragma once

#include <stop_token>
#include <thread>
#include <vector>

#include "core/mutex.hpp"
#include "ops/context.hpp"

namespace layby::ops {

/// Finds the context's subscriptions that the view lacks, by reading their ledgers once on its own thread. It omits
/// retired shards, ledgers that ACLs deny, and shards that would already have expired from the view. Thread-safe.
class SubscriptionFinder {
 public:
  /// Create it once the command topic is processed, so that the view has every subscription that reported.
  SubscriptionFinder(const Context& context, Duration keep_resolved);

  /// The shards found since the last call. Their summaries have no owner, and `heard_at` is their last commit's time.
  std::vector<Shard> take_shards();

 private:
  void run(const std::stop_token& stop);

  const Context& context_;
  const Duration keep_resolved_;
  core::Mutex mutex_;
  std::vector<Shard> shards_ LAYBY_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace layby::ops
