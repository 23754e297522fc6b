#include "subscription/shard/actions/record_remover.hpp"

#include <format>
#include <utility>

#include "core/ids.hpp"
#include "core/text.hpp"
#include "ledger/chunks.hpp"
#include "ledger/redaction.hpp"

namespace layby::subscription {
namespace {

std::string make_correction_tag(std::string_view action_id) {
  return core::to_hex(core::compute_sha256(action_id).substr(0, 6));
}

}  // namespace

void RecordRemover::add_corrected_value(const KeyQueue& queue, std::string value) {
  changes_.add_unsplittable_bytes(value.size());
  corrected_values_[queue.get_number()] = std::move(value);
}

void RecordRemover::add_erasure(const Action& action) {
  if (action.erasure->key) redact_entries(*action.erasure->key);
  erasures_.push_back(action);
  changes_.request_commit(CommitUrgency::immediate);
}

void RecordRemover::redact_entries(const std::string& key) {
  const ledger::KeyRedactor redactor{key};
  std::vector<ledger::SequenceNumber> numbers;
  const auto may_have_key = [&](std::string_view encoded_entry) { return redactor.may_occur_in(encoded_entry); };
  keys_.for_each_entry(may_have_key, [&](ledger::Entry entry, ledger::SequenceNumber number) {
    if (entry.key != key && redactor.redact(entry)) numbers.push_back(number);
  });
  for (const ledger::SequenceNumber number : numbers) {
    KeyQueue& queue = *keys_.find_or_restore(number);
    redactor.redact(queue.edit_entry());
    changes_.mark_dirty(queue, CommitUrgency::immediate);
  }
}

void RecordRemover::cancel_removal(KeyQueue& queue) {
  auto removal = std::exchange(queue.edit_entry().pending_removal, std::nullopt);
  if (!removal) return;
  corrected_values_.erase(queue.get_number());
  changes_.add_answer(std::move(removal->id), changes_.get_ref(queue), Answer::Result::refused,
                      std::format("the record succeeded before it could be {}", ledger::get_wire_name(removal->kind)));
}

void RecordRemover::cancel_retry(KeyQueue& queue, std::string_view description) {
  const auto action_id = queue.take_pending_retry();
  if (!action_id) return;
  // A replacement waits for its delivery as a retry does, but it has had its effect.
  if (make_correction_tag(*action_id) == queue.get_entry().correction.tag) {
    changes_.add_answer(*action_id, changes_.get_ref(queue), Answer::Result::done,
                        std::format("the corrected record was {} before its delivery", description));
  } else {
    changes_.add_answer(*action_id, changes_.get_ref(queue), Answer::Result::refused,
                        std::format("the record was {} before it could be retried", description));
  }
}

void RecordRemover::write_removal(KeyQueue& queue, std::vector<Record>& records, std::size_t& commit_bytes) {
  if (queue.get_entry().pending_removal->kind != ledger::RemovalKind::replaced)
    return write_skip(queue, records, commit_bytes);
  if (commit_bytes < changes_.get_max_commit_bytes()) write_replacement(queue, records, commit_bytes);
}

// A long skip takes several commits. Each moves its records from the held topic to the archive.
void RecordRemover::write_skip(KeyQueue& queue, std::vector<Record>& records, std::size_t& commit_bytes) {
  constexpr std::size_t tombstone_overhead_bytes = 200;
  ledger::Entry& entry = queue.edit_entry();
  const ledger::PendingRemoval& skip = *entry.pending_removal;
  const bool is_erasure = skip.kind == ledger::RemovalKind::erased;
  while (queue.get_head() < skip.end_index && commit_bytes < changes_.get_max_commit_bytes() &&
         backlog_.load_head(queue)) {
    commit_bytes += is_erasure ? queue.get_head_bytes() + tombstone_overhead_bytes : archive_head(queue, records);
    backlog_.finish_head(queue);
    retries_.unblock(queue, is_erasure ? Outcome::erased : Outcome::skipped);
  }
  if (queue.get_head() < skip.end_index) return;

  cancel_retry(queue, ledger::get_wire_name(skip.kind));
  changes_.add_answer(skip.id, changes_.get_ref(queue), Answer::Result::done,
                      is_erasure ? "erased" : "skipped and archived");
  entry.pending_removal.reset();
  // No later record may be called before the skip is durable.
  queue.suspend_until_committed();
  if (queue.empty()) return changes_.resolve_entry(queue);
  if (!is_erasure) return;
  // Records that arrived after the operator's preview must not be delivered without their predecessors.
  const Reason reason = make_reason(retry("the records before this one were erased"));
  entry.first_reason = reason.text;
  entry.first_cause = reason.cause;
  entry.latest_reason.reset();
  entry.latest_cause.reset();
  retries_.stop_retrying(queue, Status::exhausted);
}

// The archived original, the corrected record and the entry that refers to it are in one commit.
void RecordRemover::write_replacement(KeyQueue& queue, std::vector<Record>& records, std::size_t& commit_bytes) {
  ledger::Entry& entry = queue.edit_entry();
  const std::string action_id = entry.pending_removal->id;
  const auto value = corrected_values_.extract(queue.get_number());
  queue.suspend_until_committed();
  if (!value) {
    entry.pending_removal.reset();
    return changes_.add_answer(action_id, changes_.get_ref(queue), Answer::Result::refused,
                               "the shard's owner stopped before it could replace the record: send the value again");
  }

  commit_bytes += archive_head(queue, records);
  entry.pending_removal.reset();
  cancel_retry(queue, "replaced");
  entry.correction = {
      .count = entry.correction.count + 1, .index = queue.get_head(), .tag = make_correction_tag(action_id)};
  commit_bytes += backlog_.replace_head(queue, value.mapped(), entry.correction.tag, records);
  entry.retries = 0;
  if (lifecycle_.validate(Lifecycle::Event::retry_entry)) {
    entry.pending_retry = action_id;
    return;
  }
  queue.schedule_retry(clock_.now(), Duration::zero());
  changes_.add_answer(action_id, changes_.get_ref(queue), Answer::Result::done,
                      std::format("the corrected record is delivered when the subscription {}",
                                  lifecycle_.is(Lifecycle::paused) ? "is resumed" : "takes over"));
}

std::size_t RecordRemover::archive_head(const KeyQueue& queue, std::vector<Record>& records) {
  const ledger::Entry& entry = queue.get_entry();
  const Delivery& head = queue.get_head_record();
  const std::string archived =
      ledger::encode_archived(head.record().copy(entry.topic, head.partition()),
                              parked_id(setup_.id, changes_.get_ref(queue)), entry, clock_.now());
  ledger::append_chunks(
      records, {topics_.archive(), 0},
      ledger::format_archive_name(setup_.shard, queue.get_slot(queue.get_head()), *entry.pending_removal), archived);
  return archived.size();
}

void RecordRemover::write_erasures(std::vector<Record>& records, const LedgerWriter& writer) {
  for (const Action& action : std::exchange(erasures_, {})) {
    const auto& key = action.erasure->key;
    if (!key) {
      // Kafka never compacts the active segment, and only a write rolls it.
      ledger::append_tombstones(records, {topics_.held(), setup_.shard},
                                ledger::format_held_name({backlog_.allocate_number()}), 0);
      changes_.add_answer(action.id, {}, Answer::Result::done, "erased records can now be compacted away");
    } else if (keys_.is_parked(*key)) {
      changes_.add_answer(action.id, {}, Answer::Result::refused,
                          "the key has held records that the preview did not include: erase it again");
    } else {
      breaker_.clear_reason();
      slow_key_detector_.suppress_key(*key);
      changes_.add_erasure_answer(action.id, outbox_.erase_key(*key, writer));
    }
  }
}

}  // namespace layby::subscription
