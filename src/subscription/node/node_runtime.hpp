#pragma once

#include <atomic>
#include <deque>
#include <exception>
#include <mutex>

#include "core/time.hpp"
#include "layby/node.hpp"
#include "subscription/node/node_ledger.hpp"
#include "subscription/node/published_ledger.hpp"

namespace layby::subscription {

/// Implements `Node`, with the same thread safety. It owns what exists before and after a NodeSession: the
/// subscriptions, their ledgers and the publisher. It also takes the shards' `Limits`, which the public API hides.
class NodeRuntime {
 public:
  NodeRuntime(Broker broker, std::string service, NodeOptions options, const Limits& limits = {});
  NodeRuntime(const NodeRuntime&) = delete;
  NodeRuntime& operator=(const NodeRuntime&) = delete;
  ~NodeRuntime();

  void subscribe(Subscription options, AnyHandler handler);
  Counts run(const std::stop_token& stop, bool until_idle);
  Counts get_counts();
  std::vector<SubscriptionMetrics> get_metrics();
  ParkedOps& get_ledger() { return ledger_; }

 private:
  void run_session(bool until_idle);
  /// Stops the node, and makes `run` throw the first `failure`. Thread-safe.
  void fail(const std::exception_ptr& failure);

  Broker broker_;
  std::string service_;
  NodeOptions options_;
  Limits limits_;
  core::SteadyClock clock_;
  SuspectLock suspect_turn_;
  std::deque<NodeSubscription> subscriptions_;
  NodeLedger ledger_;
  PublishedLedger published_ledger_;
  LedgerPublisher publisher_;
  std::atomic<bool> has_run_ = false;
  std::stop_source stopping_;
  std::once_flag failed_;
  std::exception_ptr failure_;
};

}  // namespace layby::subscription
