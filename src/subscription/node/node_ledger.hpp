#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "subscription/commands/action_sender.hpp"
#include "subscription/node/node_subscription.hpp"

namespace layby::subscription {

/// The ledgers of the shards that a node owns. Thread-safe once all subscriptions have been added.
class NodeLedger : public ParkedOps {
 public:
  NodeLedger(broker::Backend& backend, std::deque<NodeSubscription>& subscriptions, Duration lease)
      : action_sender_(backend), subscriptions_(subscriptions), lease_(lease) {}

  void for_each(const std::function<bool(const ParkedView&)>& visit) override;
  std::optional<ParkedView> find(const SubscriptionId& subscription, const AggregateRef& ref) override;
  bool owns(const SubscriptionId& subscription, const AggregateRef& ref) override;
  Answer act(const Action& action) override;
  [[nodiscard]] bool has_outbox() const override { return true; }
  std::vector<OutboxMessage> list_undelivered(std::size_t limit) override;
  void mark_delivered(std::span<const Parking> receipts) override;
  std::vector<ShardSummary> summaries() override;

 private:
  NodeSubscription* find_subscription(const SubscriptionId& id);
  /// Calls `visit` if this node owns the shard of the ref's parking.
  bool visit_owning_shard(const SubscriptionId& subscription, const AggregateRef& ref,
                          const std::function<void(const Shard&)>& visit);

  ActionSender action_sender_;
  std::deque<NodeSubscription>& subscriptions_;
  Duration lease_;
};

}  // namespace layby::subscription
