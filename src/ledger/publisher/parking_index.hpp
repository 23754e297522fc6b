#pragma once

#include <map>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "core/mutex.hpp"
#include "layby/broker.hpp"
#include "layby/ledger.hpp"

namespace layby::ledger::publisher {

/// Maintains the `published` topic of each subscription with an external ledger: one record for each parking that ops
/// may have as open. All nodes of the subscription write and read it, so it survives restarts and handovers.
///
/// Thread-safe: `mutex_` is held for each whole call. Calls throw BrokerError. A RefusedError from a write does not
/// stop publishing; the next `list_parkings` throws it.
class ParkingIndex {
 public:
  explicit ParkingIndex(Broker broker) : broker_(std::move(broker)) {}

  /// Stores the unstamped entries among `messages`. Call it before they are sent.
  void add_entries(std::span<const OpsMessage> messages);
  /// Deletes the parkings of the unstamped resolutions among `messages`. Call it after they are delivered.
  void remove_resolved(std::span<const OpsMessage> messages);
  /// Reads the topic to its end. Each result has only `subscription`, `ref` and `failed_at`. Empty if stopped.
  std::vector<ParkedView> list_parkings(const SubscriptionId& subscription, const std::stop_token& stop);

 private:
  struct TopicCache {
    bool exists = false;
    std::string topic_id;
    Offset position = 0;
    /// By record key.
    std::map<std::string, ParkedView> parkings;
    /// Suspends writes while it is set.
    std::optional<std::string> refusal;
  };

  /// By record key. None deletes.
  using Updates = std::map<std::string, std::optional<ParkedView>>;

  void write_updates(const SubscriptionId& subscription, const Updates& updates) LAYBY_REQUIRES(mutex_);

  Broker broker_;
  core::Mutex mutex_;
  std::map<SubscriptionId, TopicCache> caches_ LAYBY_GUARDED_BY(mutex_);
};

}  // namespace layby::ledger::publisher
