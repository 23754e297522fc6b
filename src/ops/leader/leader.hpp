#pragma once

#include <memory>
#include <optional>

#include "core/auto_reset_event.hpp"
#include "layby/campaign.hpp"
#include "ops/alerts/alerter.hpp"
#include "ops/context.hpp"
#include "ops/leader/audit.hpp"
#include "ops/leader/command_router.hpp"
#include "ops/leader/erasure/eraser.hpp"
#include "ops/leader/job_runner.hpp"
#include "ops/leader/shard_monitor.hpp"
#include "ops/readers/lease_monitor.hpp"
#include "ops/readers/subscription_finder.hpp"
#include "ops/view/log_applier.hpp"

namespace layby::ops {

/// One leadership of the ops context. It passes commands, jobs, audits, erasures and timeouts to an Aggregate, commits
/// each write batch in one fenced transaction, and applies it to the view.
///
/// All of it runs on the thread that calls `run`, so it has no lock. The auditor's and the reader's threads only notify
/// `wakeup_`.
class Leader {
 public:
  Leader(const Context& context, LogApplier& log_applier, const Tenure& tenure, Duration keep_resolved,
         RefusedCommits& refused_commits);

  /// Returns when the tenure ends. Throws BrokerError, after which the caller must resign.
  void run();

 private:
  /// Returns false if the tenure ended first.
  bool wait_for_view(Offset position) const;
  void open_command_cursor();

  // These three return whether more work may be ready.
  bool process_commands();
  bool process_audit();
  bool process_erasure();
  void monitor_shards();
  void expire_records();
  void send_alerts();

  void handle_record(Aggregate& aggregate, const RecordView& record, bool& has_sync);
  void handle_command(Aggregate& aggregate, const Command& command);
  /// Whether the record at `next_offset_` was written before this log began.
  [[nodiscard]] bool is_inherited() const { return next_offset_ < inherited_end_; }
  void expire_deleted_subscriptions(Aggregate& aggregate, Time now) const;
  /// Writes nothing for an empty `batch`, unless `store_cursor` is set.
  void commit(const WriteBatch& batch, bool store_cursor = false);

  const Context& context_;
  LogApplier& log_applier_;
  const Tenure& tenure_;
  Duration keep_resolved_;
  RefusedCommits& refused_commits_;
  core::AutoResetEvent wakeup_;
  CommandRouter command_router_{context_.backend, context_.clock, refused_commits_};
  Router router_ = std::bind_front(&CommandRouter::get_route, &command_router_);
  ShardMonitor shard_monitor_;
  LeaseMonitor lease_monitor_{context_};
  std::optional<SubscriptionFinder> subscription_finder_;
  Auditor auditor_;
  /// The audit that is being applied.
  std::unique_ptr<Audit> audit_;
  Eraser eraser_{context_, refused_commits_};
  JobRunner job_runner_{context_.view};
  JobRunner::Load job_load_ = JobRunner::Load::idle;
  std::optional<Alerter> alerter_;

  std::unique_ptr<broker::Reader> reader_;
  std::unique_ptr<broker::Cursor> command_cursor_;
  /// Its records from `next_offset_` on are not yet handled.
  std::shared_ptr<const broker::Batch> command_batch_;
  Offset next_offset_ = 0;
  /// See Cursor::inherited.
  Offset inherited_end_ = 0;

  Time next_alert_check_at_{};
  Time next_expiry_at_{};
  Time next_deletion_check_at_{};
};

}  // namespace layby::ops
