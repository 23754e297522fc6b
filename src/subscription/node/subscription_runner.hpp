#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "subscription/commands/command_reader.hpp"
#include "subscription/dispatch/readiness_probe.hpp"
#include "subscription/node/durability.hpp"
#include "subscription/node/retirement_detector.hpp"
#include "subscription/node/status_monitor.hpp"
#include "subscription/ownership/local_failure_tracker.hpp"
#include "subscription/ownership/membership.hpp"
#include "subscription/repartition/repartition_monitor.hpp"
#include "subscription/source/confirming_reader.hpp"
#include "subscription/source/source_monitor.hpp"

namespace layby::subscription {

/// Owns the threads of one running subscription. `get_summaries`, `get_unowned_summaries`, `get_shard_count` and
/// `get_unready_reason` are thread-safe; the other methods are for the node's thread.
class SubscriptionRunner {
 public:
  /// `holders_changed` is notified by the elector.
  SubscriptionRunner(SubscriptionContext context, Elector& elector, core::AutoResetEvent& holders_changed);

  /// Starts draining and handing over every shard; `join` waits for that.
  void request_stop();
  /// Returns the last summary of each shard that the node owned at the stop.
  std::vector<ShardSummary> join();
  /// After `join`: the summaries that tell ops of the stop. Empty if the broker is unreachable.
  [[nodiscard]] std::vector<ShardSummary> make_final_summaries();

  /// Whether the context's end offsets, and the commands sent before the start, have been processed, here or on other
  /// nodes.
  [[nodiscard]] bool is_idle();
  /// Set once every shard is retired.
  std::optional<ledger::Retirement> poll_retirement(const std::stop_token& stop) {
    return retirement_.poll_retirement(stop);
  }
  [[nodiscard]] std::vector<ShardSummary> get_summaries();
  /// Of the shards that wait for a node whose handler is ready.
  [[nodiscard]] std::vector<ShardSummary> get_unowned_summaries() const { return status_->get_unowned_summaries(); }
  [[nodiscard]] int get_shard_count() const { return context_.manifest.shard_count; }
  [[nodiscard]] std::optional<std::string> get_unready_reason() const { return membership_->get_unready_reason(); }

 private:
  [[nodiscard]] bool are_shards_idle();
  [[nodiscard]] bool is_finished_elsewhere(Partition shard);
  [[nodiscard]] ShardSummary add_node_status(ShardSummary summary) const;

  SubscriptionContext context_;
  Offset commands_end_;
  core::AutoResetEvent commands_wakeup_;
  core::AutoResetEvent source_wakeup_;
  core::AutoResetEvent repartition_wakeup_;
  ConfirmingReader sources_;
  std::unique_ptr<broker::Reader> control_reader_;
  GroupMirror mirror_;
  ReadinessProbe readiness_;
  LocalFailureTracker failures_;
  std::deque<ShardOwner> shards_;
  std::optional<Membership> membership_;
  std::optional<StatusMonitor> status_;
  CommandReader commands_;
  SourceMonitor source_monitor_;
  RepartitionMonitor repartition_monitor_{context_, repartition_wakeup_};
  RetirementDetector retirement_{context_};
  broker::DurabilityMonitor durability_ = start_durability_monitor(context_);
};

}  // namespace layby::subscription
