#pragma once

#include <expected>
#include <optional>
#include <string>
#include <vector>

#include "ledger/topics.hpp"
#include "subscription/shard/actions/import_executor.hpp"
#include "subscription/shard/actions/lifecycle_executor.hpp"
#include "subscription/shard/actions/record_remover.hpp"
#include "subscription/shard/cached_clock.hpp"
#include "subscription/shard/change_set.hpp"
#include "subscription/shard/key_scheduler.hpp"
#include "subscription/shard/key_table.hpp"
#include "subscription/shard/lifecycle.hpp"
#include "subscription/shard/partition_set.hpp"
#include "subscription/shard/retry_executor.hpp"

namespace layby::subscription {

/// Validates operators' actions, and executes or delegates them. It owns the shard's cursor in the command topic. Each
/// action's effect, its answer and the cursor are committed together. Guarded by the shard's lock.
class ActionExecutor {
 public:
  ActionExecutor(const ledger::Checkpoint& checkpoint, const ledger::Topics& topics, CachedClock& clock,
                 Lifecycle& lifecycle, KeyTable& keys, PartitionSet& intake, ChangeSet& changes,
                 KeyScheduler& scheduler, RetryExecutor& retries, RecordRemover& remover, ImportExecutor& imports,
                 LifecycleExecutor& lifecycle_executor);

  /// `offset` is that of the action's command. `payload` is the content of its parcel, if that still exists. Requires
  /// that no import is active.
  void apply_action(const Action& action, Offset offset, std::optional<std::string> payload);

  [[nodiscard]] Offset get_next_command() const { return next_command_; }
  void advance_commands(Offset next_command);
  /// Suspends calls until the commands below `end_offset` have been applied.
  void await_commands(Offset end_offset);

  /// Deletes the parcels of applied commands, in the commit that moves the stored cursor past them.
  void write_parcel_tombstones(std::vector<Record>& records);
  void write(ledger::Checkpoint& checkpoint) const;

 private:
  void apply_entry_action(const Action& action, std::optional<std::string> payload);
  /// The error is the reason why the action is refused.
  [[nodiscard]] std::expected<void, std::string> validate_entry_action(const Action& action,
                                                                       const KeyQueue& queue) const;
  void execute_entry_action(const Action& action, KeyQueue& queue);
  void apply_subscription_action(const Action& action, Offset offset);
  /// The value describes the result, and the error is the reason why the action is refused.
  std::expected<std::string, std::string> execute_subscription_action(const Action& action, Offset offset);
  std::expected<std::string, std::string> accept_gaps(Offset offset);

  const ledger::Topics& topics_;
  CachedClock& clock_;
  Lifecycle& lifecycle_;
  KeyTable& keys_;
  PartitionSet& intake_;
  ChangeSet& changes_;
  KeyScheduler& scheduler_;
  RetryExecutor& retries_;
  RecordRemover& remover_;
  ImportExecutor& imports_;
  LifecycleExecutor& lifecycle_executor_;

  Offset next_command_;
  Offset awaited_end_offset_ = 0;
  /// The ids of the latest actions on the subscription, to detect duplicates.
  std::vector<std::string> recent_action_ids_;
  std::vector<Record> parcel_tombstones_;
};

}  // namespace layby::subscription
