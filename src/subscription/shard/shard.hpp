#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/backoff.hpp"
#include "ledger/state.hpp"
#include "ledger/topics.hpp"
#include "subscription/shard/actions/action_executor.hpp"
#include "subscription/shard/actions/held_record_sorter.hpp"
#include "subscription/shard/actions/import_executor.hpp"
#include "subscription/shard/actions/lifecycle_executor.hpp"
#include "subscription/shard/actions/record_remover.hpp"
#include "subscription/shard/backlog.hpp"
#include "subscription/shard/breaker.hpp"
#include "subscription/shard/cached_clock.hpp"
#include "subscription/shard/call.hpp"
#include "subscription/shard/call_selector.hpp"
#include "subscription/shard/call_starter.hpp"
#include "subscription/shard/call_tracker.hpp"
#include "subscription/shard/change_set.hpp"
#include "subscription/shard/commit.hpp"
#include "subscription/shard/commit_builder.hpp"
#include "subscription/shard/held_record_loader.hpp"
#include "subscription/shard/key_scheduler.hpp"
#include "subscription/shard/key_table.hpp"
#include "subscription/shard/lifecycle.hpp"
#include "subscription/shard/moved_key_handler.hpp"
#include "subscription/shard/outage_tracker.hpp"
#include "subscription/shard/outbox.hpp"
#include "subscription/shard/partition_set.hpp"
#include "subscription/shard/prober.hpp"
#include "subscription/shard/process_crash_detector.hpp"
#include "subscription/shard/record_admitter.hpp"
#include "subscription/shard/retry_executor.hpp"
#include "subscription/shard/shard_setup.hpp"
#include "subscription/shard/slow_key_detector.hpp"
#include "subscription/shard/verdict_handler.hpp"

namespace layby::subscription {

/// The state machine of one shard during one term. Its inputs are batches, verdicts, commands and the time; its outputs
/// are calls and commits. It does no I/O except for its spill file. After a failed commit it must be discarded.
///
/// It is a façade that owns the components below, each of which refers only to those declared before it. Neither it nor
/// they have a lock or a thread: the caller serializes all calls with what their headers call the shard's lock.
class Shard {
 public:
  using Step = StepResult;
  using Urgency = CommitUrgency;
  using Mirror = MirroredOffsets;

  /// `committed` is the content of the ledger partition, and `checkpoint` is the position from which to continue.
  Shard(ShardSetup setup, ledger::State committed, const ledger::Checkpoint& checkpoint);
  Shard(const Shard&) = delete;
  Shard& operator=(const Shard&) = delete;

  [[nodiscard]] Term get_term() const { return setup_.term; }

  // Sources

  [[nodiscard]] PartitionSet& get_partitions() { return intake_; }
  void observe(const TopicMetadata& facts);
  [[nodiscard]] const std::vector<RepartitionTarget>& get_repartition_targets() const {
    return intake_.get_repartition_targets();
  }
  /// Does nothing unless `target` is still one of the repartition targets.
  void apply_pending_keys(const RepartitionTarget& target, std::shared_ptr<const PendingKeys> snapshot) {
    moved_keys_.apply_pending_keys(target, std::move(snapshot));
  }
  /// Accepts a record from the held topic, and ignores one that is no longer held.
  void load_held_record(const ledger::HeldRecordId& slot, std::string_view encoded_record) {
    loader_.load_record(slot, encoded_record);
  }
  void finish_loading() { loader_.finish_loading(); }

  // Calls

  /// Does a bounded amount of work, and sets `call` if it starts one.
  Step start_next_call(std::optional<Call>& call, const CallAllowance& allowance = {});
  void finish_call(KeyQueue& queue, Verdict&& verdict) { calls_.finish_call(queue, std::move(verdict)); }
  /// If the open call is past its deadline, appends it to `timed_out` and parks its key until `finish`.
  void time_out_if_overdue(KeyQueue& queue, std::vector<CallTicket>& timed_out) {
    calls_.check_deadline(queue, timed_out);
  }
  /// The handler is ready again: makes the next probe due now, and ends an outage that has no record to probe with.
  void probe_handler_now();
  /// Reads the clock, and handles expired delays and timeouts. Appends the calls that time out to `timed_out`, also if
  /// it then throws.
  void tick(std::vector<CallTicket>& timed_out);
  /// When `tick` next has work to do, or Time::max().
  [[nodiscard]] Time get_next_tick() const;
  [[nodiscard]] const Prober& get_prober() const { return prober_; }
  /// The open calls that have not timed out.
  [[nodiscard]] int count_open_calls() const { return calls_.count_open_calls(); }
  /// Identifies the keys with an open call. The shard's next term in this process must not call them meanwhile.
  [[nodiscard]] std::set<std::string> get_busy_keys() const { return starter_.get_busy_keys(); }
  void set_excluded_keys(std::set<std::string> busy_keys) { starter_.set_excluded_keys(std::move(busy_keys)); }
  /// For a shard that has thrown: marks its open calls as timed out, and appends them to `timed_out`.
  void abandon_calls(std::vector<CallTicket>& timed_out) { calls_.abandon_calls(timed_out); }
  /// Starts no more calls, and marks the commits that follow as a clean stop.
  void stop_calling();

  // Actions

  [[nodiscard]] Offset get_next_command() const { return actions_.get_next_command(); }
  [[nodiscard]] bool can_accept_commands() const { return changes_.has_capacity() && !imports_.is_active(); }
  /// `offset` is that of the action's command. `payload` is the content of its parcel, if that still exists.
  void apply_action(const Action& action, Offset offset, std::optional<std::string> payload = {}) {
    actions_.apply_action(action, offset, std::move(payload));
  }
  void advance_commands(Offset next_offset) { actions_.advance_commands(next_offset); }
  /// Starts no call until the commands below `end_offset` have been applied, since they may pause or retire the shard.
  void await_commands(Offset end_offset) { actions_.await_commands(end_offset); }

  // The consumer group

  [[nodiscard]] const ledger::LifecycleState& get_lifecycle_state() const { return lifecycle_.get_stored_state(); }
  /// The partitions whose group offsets `observe` needs. There may be duplicates.
  [[nodiscard]] std::vector<broker::TopicPartition> get_group_partitions() const {
    return lifecycle_executor_.get_group_partitions();
  }
  void observe(const GroupSnapshot& facts) { lifecycle_executor_.observe_group(facts); }
  /// Call it directly after `observe`, so that no other writer's offset is overwritten undetected.
  [[nodiscard]] Mirror get_mirrored_offsets() const { return lifecycle_executor_.get_mirrored_offsets(); }

  // Commits

  [[nodiscard]] Urgency get_commit_urgency() const { return changes_.get_urgency(); }
  /// Sets the target size of a commit, up to `Limits::commit_bytes`.
  void limit_commit_bytes(std::size_t bytes) { changes_.set_max_commit_bytes(bytes); }
  /// Requires that no commit is in progress.
  Commit begin_commit() { return commit_builder_.begin_commit(); }
  void finish_commit(const Commit& commit) { commit_builder_.finish_commit(commit); }

  // Committed state

  [[nodiscard]] const ledger::State& get_committed_state() const { return committed_; }
  [[nodiscard]] Parking get_parking(ledger::SequenceNumber number) const { return changes_.get_parking(number); }
  [[nodiscard]] const Outbox& get_outbox() const { return outbox_; }
  /// Ops has received the outbox message `number`.
  void mark_delivered(ledger::SequenceNumber number);
  [[nodiscard]] ShardSummary get_summary() const;
  /// Whether all work, except that of parked keys, is finished and committed.
  [[nodiscard]] bool is_idle() const;

 private:
  [[nodiscard]] bool is_caught_up() const;
  [[nodiscard]] std::optional<std::string> find_problem() const;

  // State
  ShardSetup setup_;
  ledger::Topics topics_;
  ledger::State committed_;
  CachedClock clock_;
  core::Random random_;
  Lifecycle lifecycle_;
  KeyTable keys_;
  PartitionSet intake_;
  Backlog backlog_;
  Outbox outbox_;
  Breaker breaker_;
  ProcessCrashDetector crash_detector_;
  SlowKeyDetector slow_key_detector_;
  ChangeSet changes_;

  // Operations on keys
  KeyScheduler scheduler_;
  RetryExecutor retries_;
  RecordRemover remover_;
  HeldRecordSorter sorter_;
  HeldRecordLoader loader_;
  RecordAdmitter admitter_;
  MovedKeyHandler moved_keys_;

  // Calls
  Prober prober_;
  OutageTracker outages_;
  VerdictHandler verdicts_;
  CallTracker calls_;
  CallStarter starter_;
  CallSelector selector_;

  // Actions and commits
  ImportExecutor imports_;
  LifecycleExecutor lifecycle_executor_;
  ActionExecutor actions_;
  CommitBuilder commit_builder_;
};

}  // namespace layby::subscription
