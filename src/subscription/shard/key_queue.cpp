#include "subscription/shard/key_queue.hpp"

#include <algorithm>

#include "core/assert.hpp"

namespace layby::subscription {

void KeyQueue::load_head(const RecordView& record, std::shared_ptr<const Origin> owner, std::size_t stored_bytes,
                         bool stops_draining) {
  head_record_.emplace(record, std::move(owner), 1);
  head_bytes_ = stored_bytes;
  stops_at_head_ = stops_draining;
}

void KeyQueue::mark_head_stored(std::size_t stored_bytes) {
  head_bytes_ = stored_bytes;
  buffered_bytes_ += stored_bytes;
}

void KeyQueue::push_stored(PartitionReader& source, Offset offset, std::size_t stored_bytes) {
  ++tail_;
  buffered_bytes_ += stored_bytes;
  const auto range = std::ranges::find(unfinished_, &source, &UnfinishedRange::source);
  if (range == unfinished_.end()) {
    unfinished_.push_back({&source, offset, 1});
  } else {
    ++range->count;
  }
}

bool KeyQueue::finish_record(Partition partition, Offset offset, std::size_t stored_bytes) {
  ++held_tail_;
  buffered_bytes_ -= stored_bytes;
  const auto get_partition = [](const UnfinishedRange& range) { return range.source->get_origin().partition; };
  const auto range = std::ranges::find(unfinished_, partition, get_partition);
  LAYBY_ASSERT(range != unfinished_.end());
  range->from = offset + 1;
  if (--range->count == 0) unfinished_.erase(range);
  if (!deferred_in_source_ || !unfinished_.empty()) return false;
  deferred_in_source_ = false;
  return true;
}

void KeyQueue::restore_entry(ledger::SequenceNumber number, ledger::Entry entry) {
  number_ = number;
  head_ = entry.head;
  held_tail_ = tail_ = entry.tail;
  attempts_.call_count = entry.call_count;
  set_entry(std::move(entry));
  if (is_sorting()) tail_ = std::max(tail_, get_sorted_copies_end());
}

void KeyQueue::clear_entry() {
  entry_.reset();
  number_.reset();
  head_ = held_tail_ = tail_ = 0;
}

void KeyQueue::sync_entry() {
  entry_->head = head_;
  entry_->tail = held_tail_;
  entry_->call_count = attempts_.call_count;
}

void KeyQueue::record_reason(const Reason& reason, Time now) {
  ledger::Entry& entry = *entry_;
  const bool equals_first = reason.text == entry.first_reason;
  entry.latest_reason = equals_first ? std::nullopt : std::optional{reason.text};
  entry.latest_cause = equals_first ? std::nullopt : reason.cause;
  if (equals_first) entry.first_cause = reason.cause;
  entry.last_failed_at = now;
  entry.partition = head_record_->partition();
  entry.offset = head_record_->offset();
}

void KeyQueue::schedule_retry(Time now, Duration delay) {
  entry_->status = Status::scheduled;
  entry_->last_failed_at = std::min(entry_->last_failed_at, now);
  entry_->next_retry_at = now + delay;
  entry_->scheduled_retry_at.reset();
}

void KeyQueue::stop_retrying(Status status) {
  entry_->status = status;
  entry_->next_retry_at.reset();
  entry_->scheduled_retry_at.reset();
}

void KeyQueue::unblock(Outcome outcome) {
  stop_retrying(Status::draining);
  entry_->outcome = outcome;
}

void KeyQueue::begin_sort() {
  entry_->unsorted = false;
  entry_->sort_range = {head_, tail_};
  tail_ = get_sorted_copies_end();
}

}  // namespace layby::subscription
