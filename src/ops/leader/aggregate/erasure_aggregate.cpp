#include "ops/leader/aggregate/erasure_aggregate.hpp"

#include <utility>

#include "ops/causes/visibility.hpp"

namespace layby::ops {

bool redact_key(Entry& entry, const ledger::KeyRedactor& redactor) {
  bool is_changed = redactor.redact(entry.view);
  if (entry.resolution) is_changed |= redactor.redact(*entry.resolution);
  for (Failure& failure : entry.earlier_failures) is_changed |= redactor.redact_reason(failure.reason, failure.cause);
  return is_changed;
}

bool redact_key(ActionRecord& action, const ledger::KeyRedactor& redactor) {
  bool is_changed = action.request && redactor.redact(*action.request);
  for (Answer& answer : action.answers) is_changed |= redactor.redact(answer);
  return is_changed;
}

void ErasureAggregate::redact_entry(const std::string& id, const ledger::KeyRedactor& redactor) {
  auto entry = entries_.find(id);
  if (entry && redact_key(*entry, redactor)) entries_.store(Event::erased, std::move(*entry));
}

void ErasureAggregate::redact_action(const std::string& id, const ledger::KeyRedactor& redactor) {
  auto action = actions_.find(id);
  if (action && redact_key(*action, redactor)) actions_.store(Event::erased, std::move(*action));
}

void ErasureAggregate::redact_job_note(const std::string& id, const ledger::KeyRedactor& redactor) {
  auto job = jobs_.find(id);
  if (!job) return;
  job->note = redactor.redact_text(job->note);
  jobs_.store(Event::erased, std::move(*job));
}

void ErasureAggregate::redact_shards(const SubscriptionId& subscription, const ledger::KeyRedactor& redactor) {
  for (const auto& [id, stored] : shards_.get_shards(subscription)) {
    Shard shard = stored;
    ShardSummary& summary = shard.summary;
    if (summary.outage) {
      summary.outage = redactor.redact_text(*get_visible_outage(summary, Visibility::causes));
      summary.outage_detail = "";
    }
    if (shard.answer) shard.answer->erased.clear();
    if (shard != stored) shards_.store(Event::erased, std::move(shard));
  }
}

void ErasureAggregate::erase_job_filter(const std::string& id) {
  auto job = jobs_.find(id);
  if (!job) return;
  // The value must remain a valid filter, and must match no further entry.
  job->filter = "key=%5Berased%5D";
  jobs_.store(Event::erased, std::move(*job));
}

void ErasureAggregate::replace_job_part(JobPart part) {
  auto job = jobs_.find(part.job);
  // The parts of a job that was cancelled before its start are already deleted.
  if (!job || (job->ended_at && !job->started_at)) return;
  jobs_.store(Event::erased, std::move(part));
  job->ids_digest.clear();
  if (job->ended_at) job->page_cursor.clear();
  jobs_.store(Event::erased, std::move(*job));
}

void ErasureAggregate::clear_entry_ids(const std::string& erasure_id) {
  auto erasure = actions_.find(erasure_id);
  if (!erasure) return;
  clear_entry_ids(*erasure);
  actions_.store(Event::erased, std::move(*erasure));
}

void ErasureAggregate::write_record(Record record, const std::string& erasure_id) {
  batch_.erasure_records.push_back(std::move(record));
  batch_.erasure_id = erasure_id;
}

void ErasureAggregate::finish(const std::string& id, Answer::Result result, const std::string& detail) {
  auto erasure = actions_.find(id);
  if (!erasure || !erasure->is_erasing()) return;
  erasure->request->erasure->key.reset();
  erasure->request->erasure->entry.reset();
  clear_entry_ids(*erasure);
  for (Answer& answer : erasure->answers) {
    answer.at = now_;
    if (detail.empty()) continue;
    answer.result = result;
    answer.detail = detail;
  }
  actions_.retract_request(id);
  actions_.store(Event::erased, std::move(*erasure));
}

// Until compaction, the command topic still has the messages that the tombstones delete.
void ErasureAggregate::replay_retraction(std::string_view record_key) {
  const std::string_view suffix = record_key.substr(record_key.find('/') + 1);
  const std::string id{suffix.substr(0, suffix.find('/'))};
  if (const auto entry = entries_.find(id)) {
    if (!entry->is_erased()) entries_.erase(id, entry->view.subscription);
  } else if (const auto action = actions_.find(id); action && action->is_erasing()) {
    // The Eraser repeats an answered erasure, and so redacts the mentions that the new log has read again.
    if (!action->is_answered()) finish(id, Answer::Result::done, "");
  } else if (action && !action->entry.empty()) {
    actions_.erase(id);
  }
}

void ErasureAggregate::clear_entry_ids(ActionRecord& erasure) {
  for (Answer& answer : erasure.answers) {
    if (!answer.erased.empty()) actions_.retract_answer(answer);
    answer.erased.clear();
  }
}

}  // namespace layby::ops
