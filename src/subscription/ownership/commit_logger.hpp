#pragma once

#include "subscription/node/context.hpp"

namespace layby::subscription {

/// Logs the parkings and timeouts of one shard's commits, and the start and end of each outage. For one thread.
class CommitLogger {
 public:
  CommitLogger(const SubscriptionContext& context, Partition shard_id) : context_(context), shard_id_(shard_id) {}

  /// `summary` is the shard's after `commit`.
  void log_commit(const Commit& commit, const ShardSummary& summary);

 private:
  const SubscriptionContext& context_;
  Partition shard_id_;
  bool in_outage_ = false;
};

}  // namespace layby::subscription
