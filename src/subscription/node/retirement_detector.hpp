#pragma once

#include <optional>
#include <set>
#include <stop_token>

#include "subscription/node/context.hpp"

namespace layby::subscription {

/// Detects that every shard of a subscription is retired. Until then a node must keep running. For one thread.
class RetirementDetector {
 public:
  explicit RetirementDetector(const SubscriptionContext& context) : context_(context) {}

  /// Returns the retirement once all shards have it. It reads other nodes' shards' ledgers only after one of this
  /// node's shards is retired.
  std::optional<ledger::Retirement> poll_retirement(const std::stop_token& stop);

 private:
  const SubscriptionContext& context_;
  std::optional<ledger::Retirement> retirement_;
  std::set<Partition> retired_shards_;
  Time next_read_at_{};
};

}  // namespace layby::subscription
