#pragma once

#include <exception>
#include <optional>
#include <string>

#include "core/auto_reset_event.hpp"
#include "core/mutex.hpp"
#include "subscription/node/context.hpp"

namespace layby::subscription {

/// Decides when shard restarts make this node unready, so that its shards move to another, and when it has recovered.
/// Thread-safe.
class LocalFailureTracker {
 public:
  /// `changed` is notified when the node becomes unready and when it recovers.
  LocalFailureTracker(const SubscriptionContext& context, core::AutoResetEvent& changed)
      : context_(context), changed_(changed) {}

  /// `failure_count` counts the shard's consecutive failures, including this one. It restarts after `restart_delay`.
  void record_shard_failure(const std::exception& error, int failure_count, Duration restart_delay);

  /// Ends the failure once its cooldown has passed and, if TMPDIR was the cause, a test write there succeeds.
  void check_recovery();

  /// Why the node is unready, if it is.
  [[nodiscard]] std::optional<std::string> get_failure() const;

 private:
  const SubscriptionContext& context_;
  core::AutoResetEvent& changed_;

  mutable core::Mutex mutex_;
  std::optional<std::string> failure_ LAYBY_GUARDED_BY(mutex_);
  bool needs_temp_space_ LAYBY_GUARDED_BY(mutex_) = false;
  Time cooldown_end_ LAYBY_GUARDED_BY(mutex_){};
  /// Failures that began soon after a recovery. Each doubles the cooldown, since a recovery takes shards back.
  int relapse_count_ LAYBY_GUARDED_BY(mutex_) = 0;
  std::optional<Time> recovered_at_ LAYBY_GUARDED_BY(mutex_);
};

}  // namespace layby::subscription
