#pragma once

#include <map>
#include <span>
#include <stop_token>
#include <string>
#include <thread>

#include "core/mutex.hpp"
#include "ops/context.hpp"

namespace layby::ops {

/// Follows the coordination topic on its own thread, and finds the shards whose owner stopped renewing its lease and
/// was not replaced. A lease ages from its arrival, so no other machine's clock matters, and it counts as expired only
/// while this reader is at the end of its partition, so a lagging reader reports nothing. Thread-safe.
class LeaseMonitor {
 public:
  explicit LeaseMonitor(const Context& context);

  /// Those of `shards` whose lease expired some seconds ago with no successor, and when this reader saw it expire.
  [[nodiscard]] std::map<ShardId, Time> find_expired_leases(std::span<const Shard> shards) const;

 private:
  struct ExpiredLease {
    Term term;
    Time expired_at;
  };
  /// By role name.
  using ExpiredLeases = std::map<std::string, ExpiredLease>;
  class Follower;

  void run(const std::stop_token& stop);
  void publish_leases(ExpiredLeases leases);

  const Context& context_;
  mutable core::Mutex mutex_;
  ExpiredLeases expired_leases_ LAYBY_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace layby::ops
