#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "broker/backend.hpp"
#include "ledger/formats.hpp"
#include "subscription/repartition/pending_keys.hpp"
#include "subscription/repartition/source_window.hpp"

namespace layby::subscription {

/// What one shard has committed about the topic that is being scanned.
struct ShardProgress {
  /// Of its partitions that have one.
  std::vector<ledger::Position> positions;
  ledger::Repartition repartition;
  /// False if the shard does not read the topic, so that its partitions can be ignored.
  bool subscribed = true;

  [[nodiscard]] ledger::Position get_position(Partition partition) const;
};

/// Reads all partitions of a source topic, and establishes for which records it has seen every predecessor: a record
/// that was written before another is below the high watermark once the other has been read. For one thread.
class SourceScanner {
 public:
  SourceScanner(broker::Backend& backend, std::string topic, broker::TopicInfo info, std::function<void()> on_ready);

  /// Whether a shard has moved back, so that this scanner must be replaced. `shards` is indexed by shard.
  [[nodiscard]] bool is_rewound(std::span<const ShardProgress> shards) const;
  /// Reads what has arrived, and returns whether the result of `get_scans` changed.
  bool poll(std::span<const ShardProgress> shards);

  /// Whether `get_scans` may be used.
  [[nodiscard]] bool is_verified() const { return verified_.has_value(); }
  /// Indexed by partition, and valid until the next `poll`.
  [[nodiscard]] std::vector<PartitionScan> get_scans() const;

 private:
  /// Both are indexed by partition. `high_watermarks` were requested after `scanned_ends` had been reached.
  struct Verification {
    std::vector<Offset> scanned_ends;
    std::vector<Offset> high_watermarks;
  };

  bool poll_windows(std::span<const ShardProgress> shards);
  void begin_verification(std::span<const ShardProgress> shards);
  bool complete_verification();

  broker::Backend& backend_;
  std::string topic_;
  broker::TopicInfo info_;
  std::function<void()> on_ready_;
  std::unique_ptr<broker::Reader> reader_;
  std::deque<SourceWindow> windows_;
  std::optional<Verification> pending_;
  std::optional<Verification> verified_;
};

}  // namespace layby::subscription
