#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "ledger/state.hpp"
#include "ledger/topics.hpp"
#include "subscription/shard/actions/action_executor.hpp"
#include "subscription/shard/actions/held_record_sorter.hpp"
#include "subscription/shard/actions/import_executor.hpp"
#include "subscription/shard/actions/lifecycle_executor.hpp"
#include "subscription/shard/actions/record_remover.hpp"
#include "subscription/shard/backlog.hpp"
#include "subscription/shard/cached_clock.hpp"
#include "subscription/shard/call_tracker.hpp"
#include "subscription/shard/change_set.hpp"
#include "subscription/shard/commit.hpp"
#include "subscription/shard/key_scheduler.hpp"
#include "subscription/shard/ledger_writer.hpp"
#include "subscription/shard/lifecycle.hpp"
#include "subscription/shard/outbox.hpp"
#include "subscription/shard/partition_set.hpp"
#include "subscription/shard/process_crash_detector.hpp"

namespace layby::subscription {

/// Turns the ChangeSet into the records of one transaction, and applies a successful transaction to the committed
/// state. It is the only writer of that state. Guarded by the shard's lock.
class CommitBuilder {
 public:
  CommitBuilder(broker::TopicPartition ledger_partition, ledger::State& committed, CachedClock& clock,
                Lifecycle& lifecycle, KeyTable& keys, const PartitionSet& intake, Backlog& backlog, Outbox& outbox,
                ChangeSet& changes, KeyScheduler& scheduler, ProcessCrashDetector& crash_detector,
                const CallTracker& calls, RecordRemover& remover, HeldRecordSorter& sorter, ImportExecutor& imports,
                const LifecycleExecutor& lifecycle_executor, ActionExecutor& actions);

  /// Requires that no commit is in progress.
  Commit begin_commit();
  /// The broker has committed `commit`.
  void finish_commit(const Commit& commit);
  [[nodiscard]] bool is_commit_in_progress() const { return commit_in_progress_; }

 private:
  void write_held_records(std::span<KeyQueue* const> queues, std::vector<Record>& records);
  void write_entry(KeyQueue& queue, Commit& commit, const LedgerWriter& writer);
  void write_lifecycle_state(const LedgerWriter& writer);
  ledger::Checkpoint make_checkpoint();
  [[nodiscard]] bool has_remaining_work(KeyQueue& queue);

  ledger::State& committed_;
  CachedClock& clock_;
  Lifecycle& lifecycle_;
  KeyTable& keys_;
  const PartitionSet& intake_;
  Backlog& backlog_;
  Outbox& outbox_;
  ChangeSet& changes_;
  KeyScheduler& scheduler_;
  ProcessCrashDetector& crash_detector_;
  const CallTracker& calls_;
  RecordRemover& remover_;
  HeldRecordSorter& sorter_;
  ImportExecutor& imports_;
  const LifecycleExecutor& lifecycle_executor_;
  ActionExecutor& actions_;

  broker::TopicPartition ledger_partition_;
  bool commit_in_progress_ = false;
};

}  // namespace layby::subscription
