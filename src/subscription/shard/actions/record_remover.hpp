#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ledger/topics.hpp"
#include "subscription/shard/backlog.hpp"
#include "subscription/shard/breaker.hpp"
#include "subscription/shard/cached_clock.hpp"
#include "subscription/shard/change_set.hpp"
#include "subscription/shard/key_table.hpp"
#include "subscription/shard/ledger_writer.hpp"
#include "subscription/shard/lifecycle.hpp"
#include "subscription/shard/outbox.hpp"
#include "subscription/shard/retry_executor.hpp"
#include "subscription/shard/shard_setup.hpp"
#include "subscription/shard/slow_key_detector.hpp"

namespace layby::subscription {

/// Executes the skips, replacements and erasures that the ActionExecutor has accepted, as part of a commit. It owns the
/// corrected values and the key erasures that await one. Guarded by the shard's lock.
///
/// A parameter named `records` is the record list of the commit that is being built.
class RecordRemover {
 public:
  RecordRemover(const ShardSetup& setup, const ledger::Topics& topics, const CachedClock& clock,
                const Lifecycle& lifecycle, KeyTable& keys, Backlog& backlog, Outbox& outbox, ChangeSet& changes,
                RetryExecutor& retries, Breaker& breaker, SlowKeyDetector& slow_key_detector)
      : setup_(setup),
        topics_(topics),
        clock_(clock),
        lifecycle_(lifecycle),
        keys_(keys),
        backlog_(backlog),
        outbox_(outbox),
        changes_(changes),
        retries_(retries),
        breaker_(breaker),
        slow_key_detector_(slow_key_detector) {}

  /// `value` is for the pending replacement of the head record of `queue`.
  void add_corrected_value(const KeyQueue& queue, std::string value);
  /// `action` is an `erase`.
  void add_erasure(const Action& action);
  /// Refuses the pending removal of `queue`, if any, because its head record has succeeded.
  void cancel_removal(KeyQueue& queue);
  /// Answers the pending retry of `queue`, if any, because the head record was `description`.
  void cancel_retry(KeyQueue& queue, std::string_view description);

  /// Executes the pending removal of `queue`, or the part that fits in the commit, and adds its size to `commit_bytes`.
  /// Requires `KeyScheduler::can_remove_head`.
  void write_removal(KeyQueue& queue, std::vector<Record>& records, std::size_t& commit_bytes);
  /// Must follow the commit's entries, so that `done` tells ops that each entry of the key has ended by this stamp.
  void write_erasures(std::vector<Record>& records, const LedgerWriter& writer);

 private:
  /// Redacts `key` where the reasons and notes of other keys' entries mention it.
  void redact_entries(const std::string& key);
  void write_skip(KeyQueue& queue, std::vector<Record>& records, std::size_t& commit_bytes);
  void write_replacement(KeyQueue& queue, std::vector<Record>& records, std::size_t& commit_bytes);
  /// Returns the size of the archived record.
  std::size_t archive_head(const KeyQueue& queue, std::vector<Record>& records);

  const ShardSetup& setup_;
  const ledger::Topics& topics_;
  const CachedClock& clock_;
  const Lifecycle& lifecycle_;
  KeyTable& keys_;
  Backlog& backlog_;
  Outbox& outbox_;
  ChangeSet& changes_;
  RetryExecutor& retries_;
  Breaker& breaker_;
  SlowKeyDetector& slow_key_detector_;

  /// By entry. Each waits for a call to end, or for the original record to be loaded.
  std::map<ledger::SequenceNumber, std::string> corrected_values_;
  std::vector<Action> erasures_;
};

}  // namespace layby::subscription
