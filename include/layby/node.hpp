#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "layby/broker.hpp"
#include "layby/delivery.hpp"
#include "layby/ledger.hpp"
#include "layby/log.hpp"
#include "layby/metrics.hpp"
#include "layby/subscription.hpp"

namespace layby {

namespace subscription {
class NodeRuntime;
}

struct NodeOptions {
  /// The ops context to publish to.
  std::string context = "ops";
  /// How long a dead node's shards wait for a new owner.
  Duration lease = std::chrono::seconds{10};
  /// How often every entry is published again, and each shard's heartbeat with it.
  Duration scan_interval = std::chrono::seconds{30};
  /// How long a stop or a handover waits for open calls.
  Duration drain_timeout = std::chrono::seconds{20};
  /// Read once, for the timestamps of failures; from then on the node uses a monotonic clock.
  std::shared_ptr<const Clock> clock = std::make_shared<SystemClock>();
  LogSink log = log_to_stderr();
  /// Logs a failure's detail, which can hold payload, after its cause.
  bool expose_details = false;
};

/// One process of a service. Nodes of one service share its subscriptions' shards.
class Node {
 public:
  /// Throws ConfigError.
  Node(Broker broker, std::string service, NodeOptions options = {});
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  /// Waits for blocking calls that outlasted the drain timeout.
  ~Node();

  /// Call these before `run`. They throw ConfigError.
  void subscribe(Subscription subscription, Handler handler);
  void subscribe(Subscription subscription, AsyncHandler handler);

  /// Runs until `stop` is requested, then finishes open calls, commits and hands its shards over. Call it once.
  /// Throws if it cannot start, or cannot continue safely; it retries during a broker outage. It also returns once all
  /// its subscriptions are retired.
  Counts run(const std::stop_token& stop);

  /// Like `run`, but also stops once the topics' current end offsets are reached and nothing is in flight. Parked
  /// keys do not keep it running.
  Counts run_until_idle(const std::stop_token& stop = {});

  /// These three are thread-safe after the last `subscribe`.
  [[nodiscard]] Counts counts() const;
  [[nodiscard]] std::vector<SubscriptionMetrics> metrics() const;
  [[nodiscard]] ParkedOps& parked();

 private:
  std::unique_ptr<subscription::NodeRuntime> runtime_;
};

}  // namespace layby
