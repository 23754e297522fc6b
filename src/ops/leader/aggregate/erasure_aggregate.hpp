#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "ledger/redaction.hpp"
#include "ops/leader/aggregate/action_aggregate.hpp"

namespace layby::ops {

/// Redacts the key in the entry's reasons. Returns whether the entry changed.
bool redact_key(Entry& entry, const ledger::KeyRedactor& redactor);

/// Redacts the key in the action's note and answers, and removes the digests of its preview, which depend on keys.
/// Returns whether the action changed.
bool redact_key(ActionRecord& action, const ledger::KeyRedactor& redactor);

/// Decides the changes that erasures make in one batch, other than erasing an entry or an action, which the aggregates
/// of those do. It owns no state. See Aggregate for its lifetime and thread.
class ErasureAggregate {
 public:
  ErasureAggregate(WriteBatch& batch, ShardAggregate& shards, EntryAggregate& entries, JobAggregate& jobs,
                   ActionAggregate& actions, Time now)
      : batch_(batch), shards_(shards), entries_(entries), jobs_(jobs), actions_(actions), now_(now) {}

  // For entities that are not about the key but mention it.
  void redact_entry(const std::string& id, const ledger::KeyRedactor& redactor);
  void redact_action(const std::string& id, const ledger::KeyRedactor& redactor);
  void redact_job_note(const std::string& id, const ledger::KeyRedactor& redactor);
  /// Removes the detail of any outage from the subscription's summaries, and the key from its cause.
  void redact_shards(const SubscriptionId& subscription, const ledger::KeyRedactor& redactor);

  /// For a job whose filter has the key.
  void erase_job_filter(const std::string& id);
  /// Stores a part in which ids were replaced, and removes the job's other values that depend on ids.
  void replace_job_part(JobPart part);
  /// Removes the entry ids from the answers to an erasure. An older node lists legacy ids there.
  void clear_entry_ids(const std::string& erasure_id);

  /// Deletes the message with this record key from the context's command topic.
  void retract_message(std::string record_key) { batch_.retracted_keys.push_back(std::move(record_key)); }
  /// Writes a tombstone or a redacted copy to a topic other than the log.
  void write_record(Record record, const std::string& erasure_id);

  /// Removes the erasure's key or entry id, which gives it a verdict. An empty `detail` keeps that of its answers.
  void finish(const std::string& id, Answer::Result result, const std::string& detail);
  /// Applies a tombstone in the command topic that an erasure wrote under a log that was lost.
  void replay_retraction(std::string_view record_key);

 private:
  void clear_entry_ids(ActionRecord& erasure);

  WriteBatch& batch_;
  ShardAggregate& shards_;
  EntryAggregate& entries_;
  JobAggregate& jobs_;
  ActionAggregate& actions_;
  Time now_;
};

}  // namespace layby::ops
