#pragma once

#include <memory>

#include "layby/broker.hpp"
#include "layby/ledger_publisher.hpp"
#include "layby/log.hpp"

namespace layby {

/// Delivers operators' actions from ops to an external ledger, through `LedgerPublisher::act`, from
/// construction to destruction. Every node of the subscription runs one.
///
/// An action waits until a node owns its key. That node claims it in the broker and then applies it, so no action is
/// applied twice, across restarts and handovers. If the node crashes between the two steps, it is never applied.
class ActionFeed {
 public:
  /// Creates the subscription's command topic if it is missing. `ledger` and `publisher` must outlive the feed, which
  /// calls them from its own thread. Throws ConfigError or BrokerError.
  ActionFeed(Broker broker, const SubscriptionId& subscription, ParkedOps& ledger, LedgerPublisher& publisher,
             LogSink log = log_to_stderr());
  ActionFeed(const ActionFeed&) = delete;
  ActionFeed& operator=(const ActionFeed&) = delete;
  /// Finishes the action that it has claimed.
  ~ActionFeed();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace layby
