#pragma once

#include <atomic>
#include <exception>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>

#include "core/mutex.hpp"
#include "subscription/node/context.hpp"
#include "subscription/ownership/commit_logger.hpp"
#include "subscription/ownership/local_failure_tracker.hpp"
#include "subscription/ownership/shard_term.hpp"

namespace layby::subscription {

/// Supervises one shard on this node, on a thread of its own. While the shard is assigned here, it wins the role and
/// runs a ShardTerm; after a failure it starts again from the ledger. The public methods are thread-safe.
class ShardOwner {
 public:
  ShardOwner(const SubscriptionContext& context, Partition shard_id, Campaign campaign, ShardLinks links,
             LocalFailureTracker& failures);

  [[nodiscard]] const Campaign& get_campaign() const { return campaign_; }
  /// When `assigned` turns false, the shard is drained, committed and handed over.
  void set_assigned(bool assigned);
  /// The same, permanently. `join` waits for it.
  void request_stop() { thread_.request_stop(); }
  /// Returns the shard's summary at the stop, if this node owned it then. For one thread.
  std::optional<ShardSummary> join();
  /// After `join`: the summary of this node's last commit, unless the shard had moved to another node before the stop.
  [[nodiscard]] std::optional<ShardSummary> get_final_summary();

  /// The shard's summary while it runs here, or keeps failing here.
  [[nodiscard]] std::optional<ShardSummary> get_summary();

 private:
  void run(const std::stop_token& stop);
  void run_term(const Tenure& tenure, const std::stop_token& stop);
  void wait_to_restart(Duration delay, const std::stop_token& stop);
  void record_commit(const Commit& commit, ShardSummary summary);
  void record_error(const std::exception& error);

  const SubscriptionContext& context_;
  Partition shard_id_;
  Campaign campaign_;
  ShardLinks links_;
  LocalFailureTracker& failures_;
  std::atomic<bool> assigned_ = false;
  core::AutoResetEvent wakeup_;

  // Only `thread_` uses these until it is joined.
  CommitLogger commit_logger_{context_, shard_id_};
  std::optional<Term> previous_term_;
  bool owned_at_stop_ = false;

  core::Mutex mutex_;
  std::optional<ShardSummary> committed_summary_ LAYBY_GUARDED_BY(mutex_);
  /// The error that ended the last term, until the next commit.
  std::optional<std::string> error_ LAYBY_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace layby::subscription
