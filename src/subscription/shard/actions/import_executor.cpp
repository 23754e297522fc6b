#include "subscription/shard/actions/import_executor.hpp"

#include <algorithm>
#include <utility>

#include "layby/error.hpp"
#include "subscription/shard/failure.hpp"

namespace layby::subscription {

void ImportExecutor::accept_batch(const std::optional<std::string>& encoded_batch, Offset command_offset) try {
  changes_.request_commit(CommitUrgency::immediate);
  if (encoded_batch) import_ = {.batch = ledger::decode_import_batch(*encoded_batch), .command_offset = command_offset};
} catch (const FormatError&) {
  import_.reset();
}

void ImportExecutor::write_letters(std::vector<Record>& records, const LedgerWriter& writer) {
  if (!import_ || import_->written) return;
  auto& [batch, command_offset, next_index, written] = *import_;
  ledger::ImportProgress mark = committed_.get_import_progress(batch.topic_id);
  if (!batch.is_contiguous_with(mark)) return import_.reset();

  mark.target_offsets = batch.end_offsets;
  for (std::size_t bytes = 0; next_index < batch.dead_letters.size() && bytes < changes_.get_max_commit_bytes();
       ++next_index) {
    const ledger::DeadLetter& letter = batch.dead_letters[next_index];
    const ledger::HeldRecord record{letter.record};
    ledger::PartitionOffset position{record.origin.topic, record.origin.partition, record.record().offset};
    if (position <= mark.last_position) continue;
    if (!hold_letter(record, letter, records, bytes)) break;
    mark.last_position = std::move(position);
  }
  written = next_index == batch.dead_letters.size();
  const bool ends_round = written && batch.ends_round;
  sorter_.set_round_open(!ends_round);
  if (ends_round) mark = {.completed_offsets = batch.end_offsets};
  writer.write(std::string{ledger::import_prefix} + batch.topic_id, ledger::encode(mark));
}

void ImportExecutor::finish_if_written() {
  if (import_ && import_->written) import_.reset();
}

bool ImportExecutor::hold_letter(const ledger::HeldRecord& record, const ledger::DeadLetter& letter,
                                 std::vector<Record>& records, std::size_t& commit_bytes) {
  KeyQueue& queue = ensure_entry(record, letter);
  changes_.mark_dirty(queue, CommitUrgency::immediate);
  if (queue.is_sorting()) return false;
  while (queue.count_unheld_records() > 0) {
    if (commit_bytes >= changes_.get_max_commit_bytes()) return false;
    commit_bytes += backlog_.hold_next_record(queue, records);
  }

  ledger::ImportMetadata imported;
  if (!queue.empty()) {
    auto encoded_last = backlog_.find_record(queue.get_slot(queue.get_tail() - 1));
    if (!encoded_last && sorter_.is_loading()) return false;
    std::optional<ledger::HeldRecord> last;
    if (encoded_last) last.emplace(std::move(*encoded_last));
    if (last && precedes_in_source(record, *last)) {
      queue.edit_entry().unsorted = true;
      sorter_.defer_sort(queue.get_number());
    }
    // Any letter of an unsorted entry may come to start a run.
    if (!last || !last->imported || queue.needs_sort()) imported.park_reason = letter.reason;
  }
  const ledger::HeldRecordId slot = queue.get_slot(queue.get_tail());
  queue.push_held();
  commit_bytes += backlog_.hold_record(slot, ledger::encode_held(record.origin, record.record(), imported), records);
  return true;
}

KeyQueue& ImportExecutor::ensure_entry(const ledger::HeldRecord& record, const ledger::DeadLetter& letter) {
  KeyQueue& queue = keys_.get_or_create(keys_.get_topic_index(record.origin.topic), record.record().key);
  if (queue.has_entry() && queue.empty()) changes_.resolve_entry(queue);
  backlog_.store_head(queue);
  if (queue.has_entry()) return queue;

  // The key's live records continue through the ledger, and it stops when it reaches the letter.
  const Time failed_at = std::min(letter.failed_at, clock_.now());
  backlog_.ensure_number(queue);
  keys_.add_entry(queue, {.status = queue.empty() ? Status::exhausted : Status::draining,
                          .first_reason = letter.reason,
                          .failed_at = failed_at,
                          .last_failed_at = failed_at,
                          .partition = record.origin.partition,
                          .offset = record.record().offset,
                          .first_cause = make_dead_letter_reason(letter.reason).cause});
  return queue;
}

}  // namespace layby::subscription
