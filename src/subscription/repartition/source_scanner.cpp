#include "subscription/repartition/source_scanner.hpp"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "core/topic_id.hpp"
#include "ledger/shard_map.hpp"

namespace layby::subscription {
namespace {

// A record takes about 150 bytes in a window and a snapshot together.
constexpr std::size_t total_window_capacity = 250'000;
constexpr std::size_t min_window_capacity = 2'000;

const ShardProgress& get_shard(std::span<const ShardProgress> shards, Partition partition) {
  return shards[ledger::ShardMap{static_cast<int>(shards.size())}.get_shard(partition)];
}

}  // namespace

ledger::Position ShardProgress::get_position(Partition partition) const {
  const auto position = std::ranges::find(positions, partition, &ledger::Position::partition);
  return position == positions.end() ? ledger::Position{} : *position;
}

SourceScanner::SourceScanner(broker::Backend& backend, std::string topic, broker::TopicInfo info,
                             std::function<void()> on_ready)
    : backend_(backend),
      topic_(std::move(topic)),
      info_(std::move(info)),
      on_ready_(std::move(on_ready)),
      reader_(backend.create_reader({.eager = true, .cursor_count = info_.partition_count})) {
  const std::size_t capacity = std::max(min_window_capacity, total_window_capacity / info_.partition_count);
  const auto partitions = broker::make_partition_numbers(info_.partition_count);
  for (const auto& [partition, bounds] :
       backend.get_partition_bounds(topic_, partitions, broker::Isolation::committed)) {
    windows_.emplace_back(*reader_, broker::TopicPartition{topic_, partition}, bounds, capacity, on_ready_);
  }
}

bool SourceScanner::is_rewound(std::span<const ShardProgress> shards) const {
  for (Partition partition = 0; partition < info_.partition_count; ++partition) {
    if (windows_[partition].is_rewound(get_shard(shards, partition).get_position(partition))) return true;
  }
  return false;
}

bool SourceScanner::poll(std::span<const ShardProgress> shards) {
  const bool changed = poll_windows(shards);
  if (!pending_) begin_verification(shards);
  return complete_verification() || changed;
}

bool SourceScanner::poll_windows(std::span<const ShardProgress> shards) {
  bool changed = false;
  for (Partition partition = 0; partition < info_.partition_count; ++partition) {
    const ShardProgress& shard = get_shard(shards, partition);
    if (shard.subscribed && windows_[partition].poll(shard.get_position(partition), shard.repartition)) changed = true;
  }
  return changed;
}

void SourceScanner::begin_verification(std::span<const ShardProgress> shards) {
  Verification verification;
  for (const SourceWindow& window : windows_) verification.scanned_ends.push_back(window.get_scanned_end());
  if (verified_ && verified_->scanned_ends == verification.scanned_ends) return;

  const auto partitions = broker::make_partition_numbers(info_.partition_count);
  for (const auto& [partition, bounds] :
       backend_.get_partition_bounds(topic_, partitions, broker::Isolation::uncommitted)) {
    verification.high_watermarks.push_back(get_shard(shards, partition).subscribed ? bounds.end : 0);
  }
  // After a further change, a predecessor could be in a partition that has no window.
  const auto info = backend_.find_topic(topic_);
  if (info && core::is_same_topic(info_.id, info->id) && info->partition_count == info_.partition_count)
    pending_ = std::move(verification);
}

bool SourceScanner::complete_verification() {
  if (!pending_) return false;
  for (std::size_t partition = 0; partition < windows_.size(); ++partition) {
    const SourceWindow& window = windows_[partition];
    if (window.get_scanned_end() < pending_->high_watermarks[partition] && !window.is_full()) return false;
  }
  verified_ = std::exchange(pending_, std::nullopt);
  // Records that were read meanwhile need a verification of their own.
  on_ready_();
  return true;
}

std::vector<PartitionScan> SourceScanner::get_scans() const {
  std::vector<PartitionScan> scans;
  for (std::size_t partition = 0; partition < windows_.size(); ++partition) {
    const SourceWindow& window = windows_[partition];
    scans.push_back({.records = window.get_records(),
                     .verified_end = verified_->scanned_ends[partition],
                     .truncated = window.get_scanned_end() < verified_->high_watermarks[partition]});
  }
  return scans;
}

}  // namespace layby::subscription
