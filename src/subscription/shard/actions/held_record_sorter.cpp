#include "subscription/shard/actions/held_record_sorter.hpp"

#include <algorithm>
#include <deque>
#include <string>
#include <utility>

#include "core/assert.hpp"
#include "core/topic_id.hpp"

namespace layby::subscription {
namespace {

struct SourceRank {
  std::string topic_id;
  Partition partition;
  Offset offset;
  Time timestamp;

  [[nodiscard]] bool has_same_partition(const SourceRank& other) const {
    return partition == other.partition && core::is_same_topic(topic_id, other.topic_id);
  }
  /// Not transitive across partitions, so it cannot be a sort's comparator.
  [[nodiscard]] bool precedes(const SourceRank& other) const {
    return has_same_partition(other) ? offset < other.offset : timestamp < other.timestamp;
  }
};

SourceRank get_source_rank(const ledger::HeldRecord& held) {
  return {held.origin.topic_id, held.origin.partition, held.record().offset, held.record().timestamp};
}

}  // namespace

bool precedes_in_source(const ledger::HeldRecord& record, const ledger::HeldRecord& other) {
  return get_source_rank(record).precedes(get_source_rank(other));
}

void HeldRecordSorter::finish_loading() {
  loading_ = false;
  if (can_activate()) changes_.request_commit(CommitUrgency::immediate);
}

void HeldRecordSorter::activate_deferred_sorts() {
  for (std::size_t count = 0; count < max_activated_count_ && can_activate(); ++count) {
    KeyQueue* queue = keys_.find_or_restore(deferred_.extract(deferred_.begin()).value());
    if (queue != nullptr) changes_.mark_dirty(*queue, CommitUrgency::immediate);
  }
}

bool HeldRecordSorter::can_sort(const KeyQueue& queue) const {
  if (loading_ || !queue.needs_sort()) return false;
  if (queue.is_sorting()) return true;
  // Whatever ends these conditions makes the queue dirty again.
  if (queue.has_open_call() || queue.get_entry().pending_removal || queue.count_unheld_records() > 0) return false;
  return !deferred_.contains(queue.get_number()) || scheduler_.is_due(queue);
}

bool HeldRecordSorter::write_sorts(std::span<KeyQueue* const> queues, std::vector<Record>& records) {
  std::size_t commit_bytes = 0;
  bool has_remaining_work = false;
  for (KeyQueue* queue : queues) {
    if (!can_sort(*queue) || !write_copies(*queue, records, commit_bytes)) continue;
    if (!queue->awaits_sorted_copy()) delete_originals(*queue, commit_bytes);
    has_remaining_work = has_remaining_work || queue->is_sorting();
  }
  return has_remaining_work || can_activate();
}

// Merges the live records, which keep their order, with one sorted run of imported records for each source partition.
std::optional<HeldRecordSorter::Order> HeldRecordSorter::compute_order(const KeyQueue& queue,
                                                                       const ledger::IndexRange& range) {
  using Run = std::deque<std::pair<SourceRank, SortedRecord>>;
  std::vector<Run> runs(1);
  for (std::uint64_t index = range.begin; index < range.end; ++index) {
    auto encoded_record = backlog_.find_record(queue.get_slot(index));
    if (!encoded_record) return std::nullopt;
    const ledger::HeldRecord held{std::move(*encoded_record)};
    SourceRank rank = get_source_rank(held);
    auto run = runs.begin();
    if (held.imported) {
      run =
          std::find_if(run + 1, runs.end(), [&](const Run& other) { return other[0].first.has_same_partition(rank); });
      if (run == runs.end()) run = runs.emplace(run);
    }
    run->emplace_back(std::move(rank), SortedRecord{index, held.imported.has_value()});
  }
  for (Run& run : std::span{runs}.subspan(1)) {
    std::ranges::stable_sort(run, {}, [](const Run::value_type& element) { return element.first.offset; });
  }

  Order order;
  while (order.size() < range.size()) {
    Run* earliest = nullptr;
    for (Run& run : runs) {
      if (!run.empty() && (earliest == nullptr || run[0].first.precedes(earliest->front().first))) earliest = &run;
    }
    LAYBY_ASSERT(earliest != nullptr);
    order.push_back(earliest->front().second);
    earliest->pop_front();
  }
  return order;
}

bool HeldRecordSorter::write_copies(KeyQueue& queue, std::vector<Record>& records, std::size_t& commit_bytes) {
  if (queue.is_sorting() && !queue.awaits_sorted_copy()) return true;
  const ledger::SequenceNumber number = queue.get_number();
  if (!orders_.contains(number)) {
    const ledger::IndexRange held_range{queue.get_head(), queue.get_held_tail()};
    auto order = compute_order(queue, queue.get_entry().sort_range.value_or(held_range));
    if (!order) return false;
    orders_.emplace(number, std::move(*order));
  }
  if (!queue.is_sorting()) {
    deferred_.erase(number);
    queue.begin_sort();
  }
  const Order& order = orders_.at(number);
  while (queue.awaits_sorted_copy() && commit_bytes < changes_.get_max_commit_bytes()) {
    commit_bytes += write_next_copy(queue, order, records);
  }
  if (!queue.awaits_sorted_copy()) orders_.erase(number);
  return true;
}

// Only the first record of a run of imported records stops a draining key. The first copy keeps its `halt` only if the
// key has yet to stop there.
std::size_t HeldRecordSorter::write_next_copy(KeyQueue& queue, const Order& order, std::vector<Record>& records) {
  const ledger::IndexRange range = *queue.get_entry().sort_range;
  const std::size_t position = queue.get_held_tail() - range.end;
  ledger::HeldRecord held{*backlog_.find_record(queue.get_slot(order[position].index))};
  if (held.imported) {
    std::optional<std::string>& halt = held.imported->park_reason;
    const bool is_previous_head = position == 0 && order[0].index == range.begin;
    if (position > 0 ? order[position - 1].imported : is_previous_head && queue.is_blocked()) {
      halt.reset();
    } else if (!is_previous_head) {
      halt = halt.value_or(queue.get_entry().first_reason);
    }
  }
  const ledger::HeldRecordId slot = queue.get_slot(queue.get_held_tail());
  queue.add_sorted_copy();
  return backlog_.hold_record(slot, ledger::encode_held(held.origin, held.record(), held.imported), records);
}

void HeldRecordSorter::delete_originals(KeyQueue& queue, std::size_t& commit_bytes) {
  constexpr std::size_t tombstone_bytes = 100;
  const std::uint64_t end = queue.get_entry().sort_range->end;
  while (queue.get_head() < end && commit_bytes < changes_.get_max_commit_bytes() && backlog_.load_head(queue)) {
    backlog_.delete_held_head(queue);
    commit_bytes += tombstone_bytes;
  }
  if (queue.get_head() < end) return;

  queue.edit_entry().sort_range.reset();
  queue.suspend_until_committed();
  if (!backlog_.load_head(queue) || !queue.stops_at_head()) return;
  queue.reset_attempts();
  queue.edit_entry().waiting_rank.reset();
  remover_.cancel_retry(queue, "moved behind an imported record");
  retries_.stop_at_dead_letter(queue);
}

}  // namespace layby::subscription
