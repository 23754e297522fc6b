#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "core/mutex.hpp"
#include "ledger/state.hpp"
#include "ops/context.hpp"
#include "ops/leader/aggregate.hpp"

namespace layby::ops {

/// A snapshot of one shard's ledger and its differences from the view. The auditor's thread creates it, and the
/// leader's thread then applies it.
class Audit {
 public:
  /// Reads the ledger partition. Null if stopped. Throws BrokerError or FormatError.
  static std::unique_ptr<Audit> read(const Context& context, const ShardId& shard, const std::stop_token& stop);

  /// The leader must first handle the commands below this offset: they may include resolutions that had left the
  /// outbox.
  [[nodiscard]] Offset get_required_offset() const { return required_offset_; }

  /// Applies the next `limit` findings to `aggregate`. Returns true after the last one.
  bool apply_next(Aggregate& aggregate, int limit);

 private:
  enum class LedgerStatus { present, missing, replaced };

  void find_absent_entries(const View& view);
  bool apply_one(Aggregate& aggregate);

  ShardId shard_;
  LedgerStatus ledger_status_ = LedgerStatus::present;
  ledger::State state_;
  std::optional<Stamp> as_of_;
  Offset required_offset_ = 0;
  ledger::EncodedTable::Iterator next_entry_;
  std::deque<OpsMessage> outbox_;
  std::deque<std::string> absent_ids_;
};

/// Reads ledgers one at a time on a thread that it owns, so that a slow read does not block the leader. The leader's
/// thread calls the methods. `on_ready` is called on the auditor's thread, with `mutex_` held.
class Auditor {
 public:
  Auditor(const Context& context, std::move_only_function<void()> on_ready);

  /// Does nothing if the shard is already queued.
  void request_audit(const ShardId& shard);

  /// Returns the finished audit, or null.
  std::unique_ptr<Audit> take_result();

 private:
  void run(const std::stop_token& stop);

  const Context& context_;
  std::move_only_function<void()> on_ready_;
  core::Mutex mutex_;
  std::condition_variable_any condition_;
  std::deque<ShardId> queued_shards_ LAYBY_GUARDED_BY(mutex_);
  std::unique_ptr<Audit> result_ LAYBY_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace layby::ops
