#include "subscription/shard/record_admitter.hpp"

namespace layby::subscription {

RecordAdmitter::Admission RecordAdmitter::admit(int max_record_count, bool read_ahead,
                                                const UntriedKeyCallback* on_untried_key) {
  if (keys_.size() >= max_queue_count_) {
    if (changes_.has_dirty_queues()) changes_.request_commit(CommitUrgency::immediate);
    return {StepResult::idle};
  }
  const auto is_at_mark_limit = [&] { return keys_.size() + deferred_key_count_ >= max_queue_count_; };
  if (is_at_mark_limit()) deferred_key_count_ = intake_.count_replay_keys();
  const bool replays_only = is_at_mark_limit();
  for (int count = 0; count < max_record_count; ++count) {
    PartitionReader* source = intake_.select_source(replays_only);
    if (source == nullptr || (!read_ahead && is_next_key_in_call(*source))) return {StepResult::idle};
    changes_.request_commit(CommitUrgency::normal);
    const RecordView* record = source->advance();
    if (record == nullptr) {
      if (!source->has_batch()) deferred_key_count_ = intake_.count_replay_keys();
      continue;
    }

    KeyQueue& queue = keys_.get_or_create(source->get_topic_index(), record->key);
    if (defer_if_paused(queue, *source, *record) || !backlog_.push_record(queue, *source, *record)) continue;
    if (queue.has_entry()) {
      if (queue.get_entry().status == Status::unrecoverable)
        breaker_.record_held_record(queue.get_hash(), clock_.now());
      changes_.mark_dirty(queue, CommitUrgency::normal);
    } else if (queue.is_inactive()) {
      queue.mark_queued();
      return {StepResult::call_started, &queue};
    } else if (on_untried_key != nullptr && queue.get_attempts().call_count == 0) {
      (*on_untried_key)(queue, record->timestamp);
    }
  }
  return {StepResult::made_progress};
}

bool RecordAdmitter::is_next_key_in_call(const PartitionReader& source) const {
  const RecordView* record = source.peek_record();
  return record != nullptr && record->key && keys_.has_open_call(source.get_topic_index(), *record->key);
}

// A retirement must empty the source, so it overrides the pause.
bool RecordAdmitter::is_deferring_backlogs() const {
  return breaker_.get_history().is_intake_paused() && !lifecycle_.is(Lifecycle::retiring);
}

// While the handler rejects every record, only a key's first record is read. Reading goes on, to find a healthy key.
bool RecordAdmitter::defer_if_paused(KeyQueue& queue, PartitionReader& source, const RecordView& record) {
  if ((queue.empty() && !queue.has_entry()) || !is_deferring_backlogs()) return false;
  source.defer_key(record);
  has_paused_keys_ = true;
  if (queue.is_inactive()) scheduler_.deactivate(queue);
  return true;
}

}  // namespace layby::subscription
