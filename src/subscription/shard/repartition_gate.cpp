#include "subscription/shard/repartition_gate.hpp"

#include <cstddef>

#include "core/topic_id.hpp"
#include "subscription/repartition/ranking.hpp"

namespace layby::subscription {
namespace {

using Period = ledger::RecordRank::Period;

// A record that was read without a topic id belongs to the topic only if the stored `topic_id` began as the null id.
bool is_from_previous_topic(const Origin& origin, std::string_view topic_id) {
  if (origin.topic_id == core::null_topic_id) return !core::is_identified_by_name(topic_id);
  return !core::is_same_topic(origin.topic_id, topic_id);
}

}  // namespace

void RepartitionGate::begin(std::string topic_id, int partitions, std::vector<ledger::PartitionBoundary> boundaries,
                            const broker::PartitionBounds& current_bounds, Time now) {
  state_ = begin_repartition(std::move(state_), std::move(topic_id), partitions, std::move(boundaries));
  state_.detected_at = now;
  state_.detection_offsets.clear();
  for (const auto& [partition, bounds] : current_bounds) state_.detection_offsets.push_back({partition, bounds.end});
  snapshot_.reset();
}

std::vector<ledger::SequenceNumber> RepartitionGate::apply_snapshot(std::shared_ptr<const PendingKeys> snapshot) {
  if (snapshot == snapshot_) return {};
  // `begin` can change the ranks of all waiting entries.
  const bool is_first = !snapshot_;
  snapshot_ = std::move(snapshot);
  if (state_.final_offsets.empty()) state_.final_offsets = snapshot_->get_final_offsets();
  if (state_.entry_limits.empty()) state_.entry_limits = snapshot_->get_entry_limits();
  state_.complete = !snapshot_->get_entry_limits().empty() && !snapshot_->has_heads_outside(shard_);

  std::vector<ledger::SequenceNumber> released;
  std::erase_if(waiting_entries_, [&](const auto& entry) {
    const auto& [number, record] = entry;
    if (!is_first && snapshot_->find_predecessor(shard_, record.key_hash, record.rank) != nullptr) return false;
    released.push_back(number);
    return true;
  });
  if (state_.complete) snapshot_.reset();
  return released;
}

const RecordView* RepartitionGate::peek_gated_record(const PartitionReader& source) const {
  const RecordView* record = source.peek_record();
  if (record == nullptr || !record->key || precedes_boundary(state_, source.get_origin().partition, record->offset)) {
    return nullptr;
  }
  return source.is_pending(*record) ? record : nullptr;
}

bool RepartitionGate::can_take(const PartitionReader& source) const {
  const RecordView* record = peek_gated_record(source);
  if (record == nullptr) return true;
  if (!snapshot_ || !snapshot_->covers(source.get_origin().partition, record->offset)) return false;

  Blocker blocker = find_blocking_source(source);
  if (blocker.source == nullptr) return true;
  // A cycle means that timestamps contradict the partitions' own order, and no order can satisfy both.
  for (std::size_t step = 0; step < sources_.size() && blocker.source != nullptr && !blocker.is_deferred; ++step) {
    if (blocker.source == &source) return true;
    blocker = find_blocking_source(*blocker.source);
  }
  return false;
}

RepartitionGate::Blocker RepartitionGate::find_blocking_source(const PartitionReader& source) const {
  const RecordView* record = sources_.size() > 1 ? peek_gated_record(source) : nullptr;
  if (record == nullptr) return {};
  const std::uint64_t key_hash = hash_record_key(*record->key);
  const ledger::RecordRank rank = rank_record(state_, source.get_origin().partition, *record);
  // A replay never waits for a new record, which the shard may be unable to take until the replay has ended.
  const bool is_replay = record->offset < source.get_next_offset();

  for (const PartitionReader* other : sources_) {
    if (other == &source) continue;
    const PendingRecord* earlier =
        snapshot_->find_record(key_hash, other->get_origin().partition, other->get_first_pending_offset(*record->key));
    if (earlier == nullptr || earlier->rank > rank) continue;
    if (earlier->rank.offset < (is_replay ? other->get_next_offset() : other->get_limit())) {
      return {.source = other, .is_deferred = earlier->rank.offset < other->get_cursor_offset()};
    }
  }
  return {};
}

RepartitionGate::Decision RepartitionGate::decide_call(const Delivery& delivery) const {
  if (!is_active() || !delivery.key()) return {};
  ledger::RecordRank rank = rank_record(state_, delivery.partition(), delivery.record());
  if (is_from_previous_topic(delivery.origin(), state_.topic_id)) {
    rank.period = Period::previous_topic;
  } else if (!state_.entry_limits.empty() && rank.offset >= state_.final_offsets.at(rank.partition)) {
    rank = get_final_rank(state_, shard_);
  }
  if (rank.period == Period::before_change) return {};
  if (!snapshot_) return {.kind = Decision::Kind::wait_for_snapshot};

  const KeyHead* predecessor = snapshot_->find_predecessor(shard_, hash_record_key(*delivery.key()), rank);
  if (predecessor == nullptr) return {};
  return {.kind = Decision::Kind::wait_for_shard, .predecessor = *predecessor, .rank = rank};
}

void RepartitionGate::add_waiting_entry(ledger::SequenceNumber number, std::string_view key, const Decision& decision) {
  waiting_entries_[number] = {hash_record_key(key), decision.rank};
}

}  // namespace layby::subscription
