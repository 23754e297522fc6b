#include "subscription/shard/partition_reader.hpp"

#include <algorithm>
#include <utility>

namespace layby::subscription {
namespace {

struct OwnedBatch : Origin {
  std::shared_ptr<const broker::Batch> batch;
};

std::string get_fingerprint(const RecordView& record) {
  return ledger::compute_fingerprint(ledger::make_entry_key(*record.key));
}

}  // namespace

PartitionReader::PartitionReader(Origin origin, std::uint32_t topic, const ledger::Position& position,
                                 std::uint64_t marked_count)
    : origin_(std::move(origin)),
      topic_index_(topic),
      next_(position.next_offset),
      cursor_(position.get_resume_offset()),
      replay_record_count_(marked_count) {
  for (const ledger::PendingKeyOffset& mark : position.pending_keys) {
    if (mark.key) {
      ReplayState& replay =
          replay_keys_.try_emplace(*mark.key, ReplayState{.from = mark.first_offset, .active = true}).first->second;
      replay.from = std::min(replay.from, mark.first_offset);
    } else {
      keyless_replay_offsets_.insert(mark.first_offset);
    }
  }
  replay_active_ = true;
  if (!is_replaying()) end_replay();
}

void PartitionReader::set_batch(std::shared_ptr<const broker::Batch> batch) {
  const auto& records = batch->records;
  records_ = records.data();
  record_index_ = 0;
  record_count_ = records.size();
  batch_end_ = batch->next_offset;
  truncate_batch();
  batch_ = std::make_shared<OwnedBatch>(OwnedBatch{origin_, std::move(batch)});
}

void PartitionReader::truncate_batch() {
  record_count_ = std::ranges::lower_bound(records_ + record_index_, records_ + record_count_, get_end_offset(), {},
                                           &RecordView::offset) -
                  records_;
  batch_end_ = std::min(batch_end_, get_end_offset());
}

void PartitionReader::set_closed(bool closed) {
  if (std::exchange(closed_, closed) == closed) return;
  if (closed && batch_) truncate_batch();
  // An open cursor is past the truncated records.
  if (!closed) ++seek_count_;
}

bool PartitionReader::accept_record(const RecordView& record) {
  const bool is_new = record.offset >= next_;
  if (is_new) {
    if (replay_active_) end_replay();
    next_ = cursor_;
  }
  if (!record.key) {
    if (keyless_replay_offsets_.erase(record.offset) == 0) return is_new;
    count_replayed_record();
    return true;
  }
  const auto entry = replay_keys_.find(get_fingerprint(record));
  if (entry == replay_keys_.end()) return is_new;
  ReplayState& replay = entry->second;
  if (!replay.active || record.offset < replay.from) {
    if (is_new) ++replay_record_count_;
    return false;
  }
  replay.from = cursor_;
  count_replayed_record();
  return true;
}

bool PartitionReader::is_pending(const RecordView& record) const {
  if (record.offset >= next_) return true;
  return record.key ? record.offset >= get_first_pending_offset(*record.key)
                    : keyless_replay_offsets_.contains(record.offset);
}

Offset PartitionReader::get_first_pending_offset(std::string_view key) const {
  if (replay_keys_.empty()) return next_;
  const auto replay = replay_keys_.find(ledger::compute_fingerprint(ledger::make_entry_key(key)));
  return replay == replay_keys_.end() ? next_ : replay->second.from;
}

const RecordView* PartitionReader::finish_batch() {
  finished_ = std::move(batch_);
  cursor_ = std::max(cursor_, batch_end_);
  if (replay_active_ && !is_replaying()) end_replay();
  next_ = std::max(next_, cursor_);
  update_cursor();
  return nullptr;
}

void PartitionReader::end_replay() {
  replay_active_ = false;
  keyless_replay_offsets_.clear();
  erase_if(replay_keys_, [](const auto& key) { return key.second.active; });
  if (replay_keys_.empty()) replay_record_count_ = 0;
}

void PartitionReader::defer_key(const RecordView& record) {
  replay_keys_[get_fingerprint(record)] = {.from = record.offset};
  ++replay_record_count_;
}

void PartitionReader::request_replay(std::string_view entry_key) {
  const auto entry = replay_keys_.find(ledger::compute_fingerprint(entry_key));
  if (entry == replay_keys_.end() || entry->second.active) return;
  entry->second.requested = true;
  has_replay_request_ = true;
  if (!batch_ && !stopped_) update_cursor();
}

void PartitionReader::request_all_replays() {
  for (auto& [key, replay] : replay_keys_) {
    if (!replay.active) replay.requested = has_replay_request_ = true;
  }
  if (has_replay_request_ && !batch_ && !stopped_) update_cursor();
}

void PartitionReader::start_replay_now() {
  if (!has_replay_request_ || replay_active_ || !batch_) return;
  finished_ = std::move(batch_);
  update_cursor();
  seek(cursor_);
}

void PartitionReader::rewind_for_requested_replays() {
  if (!has_replay_request_ || !batch_) return;
  finished_ = std::move(batch_);
  seek(start_requested_replays(cursor_));
  if (!is_replaying()) end_replay();
}

// Only between batches. A replay runs until it has caught up, or has deferred all its keys again.
void PartitionReader::update_cursor() {
  const auto is_following = [](const auto& key) { return key.second.active; };
  if (is_replaying() && (!keyless_replay_offsets_.empty() || std::ranges::any_of(replay_keys_, is_following))) return;

  if (const Offset target = start_requested_replays(next_); target != cursor_) seek(target);
}

Offset PartitionReader::start_requested_replays(Offset target) {
  has_replay_request_ = false;
  for (const auto& [key, replay] : replay_keys_) {
    if (replay.requested) target = std::min(target, replay.from);
  }
  for (auto& [key, replay] : replay_keys_) {
    if (replay.from >= target) replay = {.from = replay.from, .active = true};
  }
  replay_active_ = target < next_;
  return target;
}

void PartitionReader::seek(Offset offset) {
  cursor_ = offset;
  ++seek_count_;
}

ledger::Position PartitionReader::get_position() const {
  ledger::Position position{.topic = origin_.topic, .partition = origin_.partition, .next_offset = next_};
  for (const auto& [key, replay] : replay_keys_) {
    position.pending_keys.push_back({replay.active ? std::max(replay.from, cursor_) : replay.from, key});
  }
  for (const Offset offset : keyless_replay_offsets_) position.pending_keys.push_back({offset, std::nullopt});
  return position;
}

void PartitionReader::stop() {
  stopped_ = true;
  batch_.reset();
  ++seek_count_;
}

void PartitionReader::restart_at(Offset offset) {
  const bool is_start_deleted = offset > cursor_;
  next_ = is_start_deleted ? std::max(next_, offset) : offset;
  if (is_start_deleted) erase_if(keyless_replay_offsets_, [&](Offset record) { return record < offset; });
  for (auto& [key, replay] : replay_keys_) {
    const Offset from = is_start_deleted ? std::max(replay.from, offset) : replay.from;
    replay = {.from = from, .active = true};
  }
  stopped_ = false;
  replay_active_ = true;
  cursor_ = 0;
  seek(get_position().get_resume_offset());
  if (!is_replaying()) end_replay();
}

void PartitionReader::reset(const ledger::Position& position, std::uint64_t marked_count) {
  PartitionReader replacement{origin_, topic_index_, position, marked_count};
  replacement.limit_ = limit_;
  replacement.seek_count_ = seek_count_ + 1;
  replacement.stopped_ = stopped_;
  replacement.closed_ = closed_;
  *this = std::move(replacement);
}

void PartitionReader::restart_in_topic(std::string topic_id) {
  origin_.topic_id = std::move(topic_id);
  replay_keys_.clear();
  keyless_replay_offsets_.clear();
  limit_ = std::numeric_limits<Offset>::max();
  restart_at(0);
}

}  // namespace layby::subscription
