#include "subscription/repartition/key_tracker.hpp"

#include <algorithm>
#include <cstddef>
#include <limits>
#include <string>
#include <utility>

#include "core/topic_id.hpp"
#include "subscription/repartition/ranking.hpp"

namespace layby::subscription {
namespace {

const ledger::KnownTopic* find_known_topic(const ledger::Checkpoint& checkpoint, const std::string& name) {
  const auto topic = std::ranges::find(checkpoint.topics, name, &ledger::KnownTopic::name);
  return topic == checkpoint.topics.end() ? nullptr : &*topic;
}

// A shard that has not accepted a recreated topic may still be handling records of the previous one.
void append_previous_topic_marks(std::vector<KeyHead>& heads, const ledger::Checkpoint& checkpoint,
                                 const std::string& topic, Partition shard) {
  for (const ledger::Position& position : checkpoint.positions) {
    if (position.topic != topic) continue;
    for (const ledger::PendingKeyOffset& mark : position.pending_keys) {
      if (mark.key) heads.push_back({.key_hash = hash_fingerprint(*mark.key), .shard = shard});
    }
  }
}

}  // namespace

KeyTracker::KeyTracker(const SubscriptionContext& context, RepartitionTarget target, std::function<void()> on_ready)
    : context_(context),
      target_(std::move(target)),
      on_ready_(std::move(on_ready)),
      ledger_reader_(
          context.node.backend.create_reader({.eager = true, .cursor_count = context.manifest.shard_count})) {
  const std::string ledger = context.topics.ledger();
  const auto shards = broker::make_partition_numbers(context.manifest.shard_count);
  for (const auto& [shard, bounds] :
       context.node.backend.get_partition_bounds(ledger, shards, broker::Isolation::committed)) {
    ledgers_.emplace_back(*ledger_reader_, broker::TopicPartition{ledger, shard}, bounds, target_.topic, on_ready_);
  }
  context.node.log.info("{}: tracks the keys of {}, which may have moved among its {} partitions", context.id.text(),
                        target_.topic, target_.partitions);
}

std::shared_ptr<const PendingKeys> KeyTracker::poll() {
  for (LedgerFollower& ledger : ledgers_) ledger.poll();
  if (!std::ranges::all_of(ledgers_, &LedgerFollower::is_loaded)) return nullptr;

  std::vector<ShardProgress> shards;
  std::uint64_t entries_version = 0;
  for (const LedgerFollower& ledger : ledgers_) {
    shards.push_back(get_progress(ledger.get_checkpoint()));
    entries_version += ledger.get_entries_version();
    // The marks of a shard that reads the previous topic count as entries.
    if (reads_previous_topic(ledger.get_checkpoint())) entries_version_.reset();
  }
  if (final_offsets_.empty()) update_final_offsets(shards);
  if (entry_limits_.empty()) update_entry_limits(shards);
  if (entry_limits_.empty() && target_.source_id && poll_source(shards)) entries_version_.reset();
  if (scanner_ && !scanner_->is_verified()) return snapshot_ = nullptr;

  if (std::exchange(entries_version_, entries_version) != entries_version) {
    const std::vector<PartitionScan> scans = collect_scans();
    log_truncated_scan(scans);
    snapshot_ = std::make_shared<PendingKeys>(context_.manifest.shard_count, collect_entry_heads(shards), scans,
                                              entry_limits_, final_offsets_);
  }
  return snapshot_;
}

void KeyTracker::log_truncated_scan(std::span<const PartitionScan> scans) {
  const auto scan = std::ranges::find_if(scans, &PartitionScan::truncated);
  const Time now = context_.node.clock.now();
  if (scan == scans.end() || now < next_warning_at_) return;
  next_warning_at_ = now + std::chrono::minutes{1};
  context_.node.log.warning(
      "{0}: newer records of {1} wait until {1} [{2}] has caught up, since its backlog may hold earlier records of "
      "keys that moved",
      context_.id.text(), target_.topic, scan - scans.begin());
}

bool KeyTracker::reads_previous_topic(const ledger::Checkpoint& checkpoint) const {
  const ledger::KnownTopic* known_topic = find_known_topic(checkpoint, target_.topic);
  return known_topic != nullptr && !core::is_same_topic(known_topic->id, target_.topic_id);
}

ShardProgress KeyTracker::get_progress(const ledger::Checkpoint& checkpoint) const {
  const ledger::KnownTopic* known_topic = find_known_topic(checkpoint, target_.topic);
  if (known_topic == nullptr) return {.subscribed = false};

  ShardProgress progress{.repartition = get_repartition(checkpoint, *known_topic)};
  std::vector<ledger::PartitionBoundary> boundaries;
  for (const ledger::Position& position : checkpoint.positions) {
    if (position.topic != target_.topic || !core::is_same_topic(known_topic->id, target_.topic_id)) continue;
    progress.positions.push_back(position);
    boundaries.push_back({position.partition, position.next_offset});
  }
  // A shard that has not seen the change has taken only records that were written before it.
  if (!core::is_same_topic(progress.repartition.topic_id, target_.topic_id) ||
      progress.repartition.partition_count != target_.partitions) {
    progress.repartition =
        begin_repartition(std::move(progress.repartition), target_.topic_id, target_.partitions, std::move(boundaries));
    progress.repartition.detected_at = Time::max();
    // The shard may know more records to precede a later growth, and its records must not be ranked too high.
    if (auto& growths = progress.repartition.later_growths; !growths.empty()) {
      for (ledger::PartitionBoundary& boundary : growths.back().boundaries) {
        boundary.offset = std::numeric_limits<Offset>::max();
      }
    }
  }
  return progress;
}

void KeyTracker::update_final_offsets(std::span<const ShardProgress> shards) {
  Time detected_at = Time::max();
  for (const ShardProgress& shard : shards) {
    // A shard that added the topic after the change has no time of detection.
    if (!shard.subscribed || shard.repartition.previous_partition_count == 0) continue;
    detected_at = std::min(detected_at, shard.repartition.detected_at);
    if (final_offsets_.empty()) final_offsets_ = shard.repartition.final_offsets;
  }
  if (final_offsets_.empty() && scanner_ && context_.node.clock.now() - max_producer_metadata_age >= detected_at) {
    const auto partitions = broker::make_partition_numbers(target_.partitions);
    for (const auto& [partition, bounds] :
         context_.node.backend.get_partition_bounds(target_.topic, partitions, broker::Isolation::uncommitted)) {
      final_offsets_.push_back(bounds.end);
    }
  }
  if (!final_offsets_.empty()) entries_version_.reset();
}

void KeyTracker::update_entry_limits(std::span<const ShardProgress> shards) {
  for (const ShardProgress& shard : shards) {
    if (entry_limits_.empty()) entry_limits_ = shard.repartition.entry_limits;
  }
  if (entry_limits_.empty() && has_passed_final_offsets(shards)) {
    for (const LedgerFollower& ledger : ledgers_) entry_limits_.push_back(ledger.get_checkpoint().next_number);
  }
  if (entry_limits_.empty()) return;
  scanner_.reset();
  entries_version_.reset();
}

bool KeyTracker::has_passed_final_offsets(std::span<const ShardProgress> shards) const {
  const auto is_behind = [&](const LedgerFollower& ledger) { return reads_previous_topic(ledger.get_checkpoint()); };
  if (final_offsets_.empty() || std::ranges::any_of(ledgers_, is_behind)) return false;
  return std::ranges::all_of(broker::make_partition_numbers(target_.partitions), [&](Partition partition) {
    const ShardProgress& shard = shards[context_.get_shard_map().get_shard(partition)];
    return !shard.subscribed || shard.get_position(partition).get_resume_offset() >= final_offsets_.at(partition);
  });
}

bool KeyTracker::poll_source(std::span<const ShardProgress> shards) {
  if (!scanner_ || scanner_->is_rewound(shards)) {
    scanner_.emplace(context_.node.backend, target_.topic, broker::TopicInfo{*target_.source_id, target_.partitions},
                     on_ready_);
  }
  return scanner_->poll(shards);
}

std::vector<KeyHead> KeyTracker::collect_entry_heads(std::span<const ShardProgress> shards) const {
  constexpr ledger::SequenceNumber no_limit{std::numeric_limits<std::uint64_t>::max()};
  std::vector<KeyHead> heads;
  for (Partition shard = 0; shard < context_.manifest.shard_count; ++shard) {
    const LedgerFollower& ledger = ledgers_[shard];
    const std::size_t first_index = heads.size();
    ledger.append_heads(heads, entry_limits_.empty() ? no_limit : entry_limits_.at(shard));
    for (KeyHead& head : std::span{heads}.subspan(first_index)) {
      // The final rank of an earlier change is too high. Until its shard replaces it, the entry precedes all records.
      const bool is_final = head.rank && head.rank->period == ledger::RecordRank::Period::after_change;
      if (is_final && head.rank != get_final_rank(shards[shard].repartition, shard)) head.rank.reset();
    }
    if (!reads_previous_topic(ledger.get_checkpoint())) continue;
    for (KeyHead& head : std::span{heads}.subspan(first_index)) {
      if (head.rank) head.rank->period = ledger::RecordRank::Period::previous_topic;
    }
    append_previous_topic_marks(heads, ledger.get_checkpoint(), target_.topic, shard);
  }
  return heads;
}

std::vector<PartitionScan> KeyTracker::collect_scans() const {
  if (!scanner_) return {};
  std::vector<PartitionScan> scans = scanner_->get_scans();
  // With `run_until_idle` a partition is never read past its end, so nothing may wait for what follows that.
  for (Partition partition = 0; partition < target_.partitions; ++partition) {
    PartitionScan& scan = scans[partition];
    const auto end = context_.end_offsets.find({target_.topic, partition});
    if (end != context_.end_offsets.end() && scan.verified_end >= end->second) scan.truncated = false;
  }
  return scans;
}

}  // namespace layby::subscription
