#pragma once

#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "core/auto_reset_event.hpp"
#include "core/logger.hpp"
#include "core/mutex.hpp"
#include "layby/campaign.hpp"
#include "layby/ledger_publisher.hpp"
#include "layby/node.hpp"
#include "ledger/shard_map.hpp"
#include "ledger/topics.hpp"
#include "subscription/dispatch/dispatcher.hpp"
#include "subscription/node/problem_registry.hpp"
#include "subscription/ownership/commit_pacer.hpp"

namespace layby::subscription {

/// Serializes the shards' large reads, which would be no faster in parallel and need more memory. Thread-safe.
class LargeReadLimiter {
 public:
  /// Returns an unlocked lock at once for a small `range`, or once `stop` is requested.
  std::unique_lock<std::mutex> acquire_lock(broker::Bounds range, const std::stop_token& stop);

 private:
  core::Mutex mutex_;
};

/// The dependencies that all subscriptions of a running node share. Each is immutable or thread-safe.
struct NodeContext {
  broker::Backend& backend;
  const NodeOptions& options;
  Limits limits{};
  std::string name;
  const Clock& clock;
  core::Logger log;
  LedgerPublisher& publisher;
  SuspectLock& suspect_turn;
  /// Stops the node, and makes `run` throw the exception.
  std::function<void(std::exception_ptr)> stop_with_error;
  mutable LargeReadLimiter ledger_read_limiter{};
  mutable LargeReadLimiter held_read_limiter{};
  mutable CommitPacer commit_pacer{backend, clock};
};

/// The dependencies that the threads of one running subscription share. Each is immutable or thread-safe.
struct SubscriptionContext {
  const NodeContext& node;
  SubscriptionId id;
  const Subscription& options;
  ledger::Topics topics;
  ledger::Manifest manifest;
  Dispatcher& dispatcher;
  /// For `run_until_idle`: no record at or after these offsets is delivered.
  std::map<broker::TopicPartition, Offset> end_offsets{};
  /// After a change, call `node.publisher.outbox_changed()`.
  std::shared_ptr<ProblemRegistry> problems = std::make_shared<ProblemRegistry>();

  [[nodiscard]] ledger::ShardMap get_shard_map() const { return ledger::ShardMap{manifest.shard_count}; }
  /// Calls `body` in a loop until `stop` is requested, with backoff after a BrokerError. Any other exception stops the
  /// node. `activity` completes "cannot ..." in the log.
  void run_with_retry(std::string_view activity, const std::stop_token& stop, const std::function<void()>& body) const;
};

}  // namespace layby::subscription
