#pragma once

#include <deque>
#include <list>
#include <stop_token>
#include <utility>

#include "subscription/node/node_subscription.hpp"

namespace layby::subscription {

/// One run of a node: it owns the elector and a SubscriptionRunner for each subscription that is not retired. For the
/// thread that calls `Node::run`.
class NodeSession {
 public:
  NodeSession(const Broker& broker, const NodeContext& node, std::deque<NodeSubscription>& subscriptions);

  /// Returns, with every shard handed over, once `stop` is requested or all subscriptions are retired. With
  /// `until_idle` it also returns once the records that exist now are finished or held. Call it once.
  void run(bool until_idle, const std::stop_token& stop);

 private:
  struct ActiveSubscription {
    ActiveSubscription(NodeSubscription& subscription, SubscriptionContext context, Elector& elector)
        : subscription(subscription), runner(std::move(context), elector, subscription.get_holder_wakeup()) {}

    NodeSubscription& subscription;
    SubscriptionRunner runner;
  };

  SubscriptionContext make_context(NodeSubscription& subscription, bool until_idle);
  /// Returns whether `active` is retired, and has been stopped.
  bool stop_if_retired(ActiveSubscription& active, const std::stop_token& stop) const;
  void throw_if_rejecting_all() const;
  void stop_runners();

  const NodeContext& node_;
  std::deque<NodeSubscription>& subscriptions_;
  Elector elector_;
  std::list<ActiveSubscription> active_;
};

}  // namespace layby::subscription
