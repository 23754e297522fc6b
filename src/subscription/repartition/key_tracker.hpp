#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "broker/backend.hpp"
#include "subscription/node/context.hpp"
#include "subscription/repartition/ledger_follower.hpp"
#include "subscription/repartition/pending_keys.hpp"
#include "subscription/repartition/source_scanner.hpp"

namespace layby::subscription {

/// How long after a change a producer may still use the previous partition count. By default the Java client and
/// librdkafka refresh their metadata every 5 minutes, and Sarama every 10.
inline constexpr Duration max_producer_metadata_age = std::chrono::minutes{11};

/// Builds the snapshots of one repartitioned topic, from committed data only. For one thread.
///
/// While producers may still move keys, it scans the source. Once every shard has passed the records of that period,
/// only the entries that existed then can precede another shard's records, and it follows the ledger alone.
class KeyTracker {
 public:
  /// `on_ready` is called from any thread when `poll` may have more to do.
  KeyTracker(const SubscriptionContext& context, RepartitionTarget target, std::function<void()> on_ready);

  /// Returns the latest snapshot, or null if there is none yet. After a BrokerError, replace the tracker.
  std::shared_ptr<const PendingKeys> poll();
  /// Whether the latest snapshot includes the ledger partition of `shard` up to `end`.
  [[nodiscard]] bool has_applied(Partition shard, Offset end) const {
    return snapshot_ && ledgers_[shard].get_next_offset() >= end;
  }

 private:
  [[nodiscard]] ShardProgress get_progress(const ledger::Checkpoint& checkpoint) const;
  [[nodiscard]] bool reads_previous_topic(const ledger::Checkpoint& checkpoint) const;
  void update_final_offsets(std::span<const ShardProgress> shards);
  void update_entry_limits(std::span<const ShardProgress> shards);
  [[nodiscard]] bool has_passed_final_offsets(std::span<const ShardProgress> shards) const;
  /// Returns whether the source has changed the snapshot.
  bool poll_source(std::span<const ShardProgress> shards);
  [[nodiscard]] std::vector<KeyHead> collect_entry_heads(std::span<const ShardProgress> shards) const;
  [[nodiscard]] std::vector<PartitionScan> collect_scans() const;
  void log_truncated_scan(std::span<const PartitionScan> scans);

  const SubscriptionContext& context_;
  RepartitionTarget target_;
  std::function<void()> on_ready_;
  std::unique_ptr<broker::Reader> ledger_reader_;
  std::deque<LedgerFollower> ledgers_;
  std::optional<SourceScanner> scanner_;
  /// As in ledger::Repartition: from any shard's checkpoint, or else requested after `max_producer_metadata_age`.
  std::vector<Offset> final_offsets_;
  std::vector<ledger::SequenceNumber> entry_limits_;
  /// The sum of the ledgers' versions in `snapshot_`. None forces a new snapshot.
  std::optional<std::uint64_t> entries_version_;
  std::shared_ptr<const PendingKeys> snapshot_;
  Time next_warning_at_{};
};

}  // namespace layby::subscription
