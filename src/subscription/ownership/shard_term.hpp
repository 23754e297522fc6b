#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <thread>

#include "core/auto_reset_event.hpp"
#include "subscription/group/group_mirror.hpp"
#include "subscription/node/context.hpp"
#include "subscription/source/confirming_reader.hpp"

namespace layby::subscription {

/// The parts of a running subscription that every shard uses. All are thread-safe.
struct ShardLinks {
  ConfirmingReader& sources;
  GroupMirror& mirror;
  core::AutoResetEvent& commands;
  core::AutoResetEvent& source_monitor;
  core::AutoResetEvent& repartition_monitor;
};

/// One shard during one term: it is attached to the dispatcher for this object's lifetime, which commits its changes
/// under the term's epoch. For the ShardOwner's thread only. After any exception, destroy it.
class ShardTerm {
 public:
  struct Controls {
    /// Notified when `assigned`, `stop` or the tenure changes, and by the dispatcher when a commit is needed.
    core::AutoResetEvent& wakeup;
    const std::atomic<bool>& assigned;
    std::stop_token stop;
    /// Called after each commit, with the shard's new summary.
    std::function<void(const Commit&, ShardSummary)> on_commit;
  };

  ShardTerm(const SubscriptionContext& context, Partition shard_id, const Tenure& tenure, std::unique_ptr<Shard> shard,
            ShardLinks links, Controls controls);
  ShardTerm(const ShardTerm&) = delete;
  ShardTerm& operator=(const ShardTerm&) = delete;
  ~ShardTerm();

  /// Starts a thread that reads `range` of the held topic into the shard.
  void start_loading_held_records(broker::Bounds range);
  void commit();
  /// Commits whenever needed, until the shard is unassigned or stopped. Throws FencedError if the tenure ends first.
  void run_commit_loop();
  /// Stops new calls, waits up to the drain timeout for open ones, and commits the result.
  void hand_over();

 private:
  /// Sets `drain_deadline_` unless it is set, and returns it.
  Time ensure_drain_deadline();
  Shard::Urgency get_commit_urgency();
  void write_records(std::span<const Record> records);

  const SubscriptionContext& context_;
  Partition shard_id_;
  const Tenure& tenure_;
  ShardLinks links_;
  Controls controls_;
  ShardHandle shard_;
  /// For the whole handover, including a commit that was waiting for its quota when the handover was requested.
  std::optional<Time> drain_deadline_;
  std::jthread held_loader_;
};

}  // namespace layby::subscription
