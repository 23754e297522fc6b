#include "subscription/repartition/source_window.hpp"

#include <algorithm>
#include <utility>

#include "subscription/repartition/ranking.hpp"

namespace layby::subscription {

SourceWindow::SourceWindow(broker::Reader& reader, broker::TopicPartition partition, broker::Bounds bounds,
                           std::size_t capacity, std::function<void()> on_ready)
    : partition_(partition.partition),
      initial_bounds_(bounds),
      capacity_(capacity),
      follower_(reader, std::move(partition), 0, std::move(on_ready)) {}

bool SourceWindow::is_rewound(const ledger::Position& position) const {
  return position.next_offset < position_.next_offset || position.get_resume_offset() < position_.get_resume_offset();
}

bool SourceWindow::poll(const ledger::Position& position, const ledger::Repartition& repartition) {
  bool changed = position != position_;
  if (changed) apply_position(position);
  if (repartition != repartition_) {
    apply_repartition(repartition);
    changed = true;
  }
  if (const auto bounds = std::exchange(initial_bounds_, std::nullopt)) {
    follower_.seek(std::clamp(position.get_resume_offset(), bounds->start, bounds->end));
  }
  while (!is_full() && follower_.poll_records([this](const RecordView& record) { add_record(record); })) changed = true;
  return changed;
}

void SourceWindow::add_record(const RecordView& record) {
  if (!record.key) return;
  PendingRecord pending{.key_hash = hash_record_key(*record.key),
                        .rank = {.timestamp = record.timestamp, .partition = partition_, .offset = record.offset},
                        .partitioner_hash = compute_partitioner_hash(*record.key)};
  update_rank(pending.rank, repartition_, pending.partitioner_hash);
  if (is_unfinished(pending)) records_.push_back(pending);
}

void SourceWindow::apply_position(const ledger::Position& position) {
  position_ = position;
  marks_.clear();
  for (const ledger::PendingKeyOffset& mark : position.pending_keys) {
    if (!mark.key) continue;
    Offset& from = marks_.try_emplace(hash_fingerprint(*mark.key), mark.first_offset).first->second;
    from = std::min(from, mark.first_offset);
  }
  std::erase_if(records_, [this](const PendingRecord& record) { return !is_unfinished(record); });

  // After a seek or a takeover from standby, reading the skipped range would delay every key.
  if (std::cmp_greater(position.get_resume_offset() - get_scanned_end(), capacity_)) {
    follower_.seek(position.get_resume_offset());
  }
}

// Until the partition's shard has committed the change, `repartition` is an estimate that follows its position.
void SourceWindow::apply_repartition(const ledger::Repartition& repartition) {
  repartition_ = repartition;
  for (PendingRecord& record : records_) update_rank(record.rank, repartition, record.partitioner_hash);
}

bool SourceWindow::is_unfinished(const PendingRecord& record) const {
  if (record.rank.offset >= position_.next_offset) return true;
  const auto mark = marks_.find(record.key_hash);
  return mark != marks_.end() && record.rank.offset >= mark->second;
}

bool SourceWindow::is_full() const {
  return records_.size() >= capacity_ && records_[records_.size() - capacity_].rank.offset >= position_.next_offset;
}

}  // namespace layby::subscription
