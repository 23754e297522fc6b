#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/auto_reset_event.hpp"
#include "core/mutex.hpp"
#include "layby/metrics.hpp"
#include "subscription/node/subscription_runner.hpp"

namespace layby::subscription {

/// One subscription of a node, from `Node::subscribe` on: its options, its dispatcher, and its status before, during
/// and after the run. Thread-safe, and it makes no broker request. `mutex_` is taken before any shard's lock.
class NodeSubscription {
 public:
  NodeSubscription(SubscriptionId id, Subscription options, std::shared_ptr<Dispatcher> dispatcher)
      : id_(std::move(id)), options_(std::move(options)), dispatcher_(std::move(dispatcher)) {}

  [[nodiscard]] const SubscriptionId& get_id() const { return id_; }
  [[nodiscard]] const Subscription& get_options() const { return options_; }
  [[nodiscard]] Dispatcher& get_dispatcher() const { return *dispatcher_; }
  /// Notified when the holder of any role changes.
  [[nodiscard]] core::AutoResetEvent& get_holder_wakeup() { return holder_wakeup_; }

  /// For the node's thread, before `attach_runner`.
  void set_group(std::string group) { options_.group = std::move(group); }
  /// `runner` supplies the status, and must live, until `detach_runner`.
  void attach_runner(SubscriptionRunner& runner);
  /// `summaries` are of the shards that the node owned when it stopped.
  void detach_runner(std::vector<ShardSummary> summaries);
  /// Sets what ops is told last, once the node has stopped.
  void set_final_summaries(std::vector<ShardSummary> summaries);
  void mark_retired() { retired_ = true; }

  [[nodiscard]] bool is_retired() const { return retired_; }
  /// Of the shards that the node owns now.
  [[nodiscard]] std::vector<ShardSummary> get_owned_summaries() const;
  /// Of the shards that wait for a ready handler or, once the node has stopped, the final summaries.
  [[nodiscard]] std::vector<ShardSummary> get_unowned_summaries() const;
  void add_counts(Counts& counts) const;
  [[nodiscard]] SubscriptionMetrics get_metrics(bool stopping) const;

 private:
  SubscriptionId id_;
  Subscription options_;
  std::shared_ptr<Dispatcher> dispatcher_;
  core::AutoResetEvent holder_wakeup_;
  std::atomic<bool> retired_ = false;

  mutable core::Mutex mutex_;
  SubscriptionRunner* runner_ LAYBY_GUARDED_BY(mutex_) = nullptr;
  std::vector<ShardSummary> summaries_at_stop_ LAYBY_GUARDED_BY(mutex_);
  std::vector<ShardSummary> final_summaries_ LAYBY_GUARDED_BY(mutex_);
};

}  // namespace layby::subscription
