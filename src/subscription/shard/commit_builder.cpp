#include "subscription/shard/commit_builder.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/assert.hpp"

namespace layby::subscription {

CommitBuilder::CommitBuilder(broker::TopicPartition ledger_partition, ledger::State& committed, CachedClock& clock,
                             Lifecycle& lifecycle, KeyTable& keys, const PartitionSet& intake, Backlog& backlog,
                             Outbox& outbox, ChangeSet& changes, KeyScheduler& scheduler,
                             ProcessCrashDetector& crash_detector, const CallTracker& calls, RecordRemover& remover,
                             HeldRecordSorter& sorter, ImportExecutor& imports,
                             const LifecycleExecutor& lifecycle_executor, ActionExecutor& actions)
    : committed_(committed),
      clock_(clock),
      lifecycle_(lifecycle),
      keys_(keys),
      intake_(intake),
      backlog_(backlog),
      outbox_(outbox),
      changes_(changes),
      scheduler_(scheduler),
      crash_detector_(crash_detector),
      calls_(calls),
      remover_(remover),
      sorter_(sorter),
      imports_(imports),
      lifecycle_executor_(lifecycle_executor),
      actions_(actions),
      ledger_partition_(std::move(ledger_partition)) {}

Commit CommitBuilder::begin_commit() {
  LAYBY_ASSERT(!commit_in_progress_);
  commit_in_progress_ = true;
  clock_.refresh();
  Commit commit = changes_.open_commit();
  std::vector<Record> ledger_records;
  const LedgerWriter writer{ledger_partition_, ledger_records};

  imports_.write_letters(commit.records, writer);
  // An interrupted import never ends its round, and an export must be in source order.
  if (lifecycle_.is(Lifecycle::retiring)) sorter_.set_round_open(false);
  sorter_.activate_deferred_sorts();
  const std::span<KeyQueue* const> queues = changes_.take_dirty_queues();
  write_held_records(queues, commit.records);
  const bool is_sorting = sorter_.write_sorts(queues, commit.records);
  if (!is_sorting) imports_.finish_if_written();
  actions_.write_parcel_tombstones(commit.records);

  for (KeyQueue* queue : queues) {
    queue->begin_commit();
    if (queue->has_entry()) write_entry(*queue, commit, writer);
  }
  commit.resolved = changes_.take_resolved_entries();
  for (const ledger::SequenceNumber number : commit.resolved) {
    writer.write(ledger::make_numbered_key(ledger::entry_prefix, number), std::nullopt);
  }
  backlog_.write_tombstones(commit.records);
  remover_.write_erasures(commit.records, writer);
  commit.has_update_for_ops = changes_.take_summary_changed() || outbox_.count_uncommitted() > 0;
  outbox_.write(changes_.get_stamp(), writer);
  write_lifecycle_state(writer);
  writer.write_extended(ledger::checkpoint_key, make_checkpoint());
  commit.ledger_start_index = commit.records.size();
  std::ranges::move(ledger_records, std::back_inserter(commit.records));

  changes_.close_commit();
  if (imports_.is_active() || is_sorting) changes_.request_commit(CommitUrgency::immediate);
  for (KeyQueue* queue : queues) {
    if (has_remaining_work(*queue)) changes_.mark_dirty(*queue, CommitUrgency::immediate);
  }
  return commit;
}

// Stays within the size of one commit. Each queue gets one record in before any gets a second; marks cover the rest.
void CommitBuilder::write_held_records(std::span<KeyQueue* const> queues, std::vector<Record>& records) {
  constexpr std::size_t record_overhead_bytes = 100;
  std::size_t bytes = 0;
  const auto try_hold_record = [&](KeyQueue& queue) {
    const bool can_hold = queue.has_entry() && queue.count_unheld_records() > 0 && !queue.awaits_sorted_copy() &&
                          bytes < changes_.get_max_commit_bytes();
    if (can_hold) bytes += backlog_.hold_next_record(queue, records) + record_overhead_bytes;
    return can_hold;
  };
  for (KeyQueue* queue : queues) {
    if (scheduler_.can_remove_head(*queue)) remover_.write_removal(*queue, records, bytes);
    if (!queue->has_held_records()) try_hold_record(*queue);
  }
  for (KeyQueue* queue : queues) {
    while (try_hold_record(*queue)) {
    }
  }
}

bool CommitBuilder::has_remaining_work(KeyQueue& queue) {
  return queue.has_entry() &&
         (queue.count_unheld_records() > 0 || scheduler_.can_remove_head(queue) || queue.is_sorting());
}

void CommitBuilder::write_entry(KeyQueue& queue, Commit& commit, const LedgerWriter& writer) {
  // A new entry waits for the commit that has capacity for its first record.
  if (!queue.has_held_records() && !committed_.entries().contains(queue.get_number())) return;
  queue.sync_entry();
  if (!queue.is_change_hidden()) {
    queue.edit_entry().stamp = changes_.get_stamp();
    commit.changed.push_back(changes_.get_ref(queue));
  }
  writer.write_extended(ledger::make_numbered_key(ledger::entry_prefix, queue.get_number()), queue.get_entry());
}

void CommitBuilder::write_lifecycle_state(const LedgerWriter& writer) {
  if (lifecycle_.is(Lifecycle::retiring)) lifecycle_.set_drained(lifecycle_executor_.is_drained());
  const ledger::LifecycleState& stored_state = lifecycle_.get_stored_state();
  if (stored_state != committed_.lifecycle()) writer.write_extended(ledger::lifecycle_key, stored_state);
}

ledger::Checkpoint CommitBuilder::make_checkpoint() {
  ledger::Checkpoint checkpoint{.stamp = changes_.get_stamp(),
                                .next_number = backlog_.get_next_number(),
                                .paused = lifecycle_.is(Lifecycle::paused),
                                .clean_shutdown = lifecycle_.is(Lifecycle::stopping) && calls_.count_open_calls() == 0};
  actions_.write(checkpoint);
  intake_.write_checkpoint(checkpoint);
  crash_detector_.write(checkpoint);
  return checkpoint;
}

void CommitBuilder::finish_commit(const Commit& commit) {
  for (const Record& record : std::span{commit.records}.subspan(commit.ledger_start_index)) {
    committed_.apply_record(*record.key, record.value, ledger::find_extensions(record));
  }
  for (const ledger::SequenceNumber number : commit.resolved) keys_.erase_resolved(number);
  outbox_.finish_commit();
  crash_detector_.finish_commit();
  lifecycle_.apply(Lifecycle::Event::commit);
  commit_in_progress_ = false;

  for (KeyQueue* queue : changes_.take_committed_queues()) {
    const bool was_suspended = queue->end_commit();
    if (!queue->is_inactive()) continue;
    was_suspended || !queue->has_entry() ? scheduler_.reschedule(*queue) : scheduler_.deactivate(*queue);
  }
}

}  // namespace layby::subscription
