#include "subscription/shard/change_set.hpp"

namespace layby::subscription {

ChangeSet::ChangeSet(const ShardSetup& setup, const ledger::State& committed, KeyTable& keys, Backlog& backlog,
                     Outbox& outbox)
    : setup_(setup),
      committed_(committed),
      keys_(keys),
      backlog_(backlog),
      outbox_(outbox),
      max_commit_bytes_(setup.limits.target_commit_bytes),
      max_entry_count_(setup.limits.target_commit_entries),
      stamp_{setup.term, committed.checkpoint()->stamp.sequence} {}

void ChangeSet::mark_dirty(KeyQueue& queue, CommitUrgency urgency) {
  request_commit(urgency);
  if (!queue.mark_dirty()) return;
  dirty_queues_.push_back(&queue);
  unsplittable_bytes_ += queue.get_key().size() + queue.get_entry().reason().size();
}

void ChangeSet::add_emitted_record(Record&& record) {
  constexpr std::size_t record_overhead_bytes = 200;
  unsplittable_bytes_ += (record.value ? record.value->size() : 0) + record_overhead_bytes;
  emitted_records_.push_back(std::move(record));
}

void ChangeSet::record_parking(const KeyQueue& queue, const Reason& reason) {
  parkings_ = {parkings_.count + 1, queue.get_entry().key, reason};
}

void ChangeSet::add_answer(std::string action_id, std::optional<AggregateRef> ref, Answer::Result result,
                           std::string detail, std::optional<Cause> cause) {
  unsplittable_bytes_ += detail.size();
  outbox_.add(backlog_.allocate_number(), Answer{.action = std::move(action_id),
                                                 .subscription = setup_.id,
                                                 .shard = setup_.shard,
                                                 .ref = std::move(ref),
                                                 .result = result,
                                                 .detail = std::move(detail),
                                                 .at = setup_.clock->now(),
                                                 .cause = std::move(cause)});
  request_commit(CommitUrgency::immediate);
}

void ChangeSet::add_erasure_answer(std::string action_id, std::vector<std::string> erased_ids) {
  outbox_.add(backlog_.allocate_number(), Answer{.action = std::move(action_id),
                                                 .subscription = setup_.id,
                                                 .shard = setup_.shard,
                                                 .detail = "erased",
                                                 .at = setup_.clock->now(),
                                                 .erased = std::move(erased_ids)});
}

void ChangeSet::resolve_entry(KeyQueue& queue) {
  const ledger::Entry& entry = queue.get_entry();
  if (entry.pending_retry) {
    add_answer(*entry.pending_retry, get_ref(queue), Answer::Result::refused, "the entry has no held record to retry");
  }
  outbox_.add(backlog_.allocate_number(), Resolution{.subscription = setup_.id,
                                                     .ref = get_ref(queue),
                                                     .outcome = entry.outcome,
                                                     .failed_at = entry.failed_at,
                                                     .resolved_at = setup_.clock->now(),
                                                     .reason = entry.reason(),
                                                     .retries = entry.retries,
                                                     .cause = entry.get_cause()});
  unsplittable_bytes_ += entry.reason().size();
  resolved_.push_back(queue.get_number());
  keys_.remove_entry(queue);
  request_commit(CommitUrgency::normal);
}

Parking ChangeSet::get_parking(ledger::SequenceNumber number) const {
  return {committed_.manifest()->uuid, setup_.shard, std::to_underlying(number)};
}

AggregateRef ChangeSet::get_ref(const KeyQueue& queue) const {
  return {queue.get_entry().topic, queue.get_entry().key, get_parking(queue.get_number())};
}

Commit ChangeSet::open_commit() {
  ++stamp_.sequence;
  return {.records = std::exchange(emitted_records_, {}),
          .parked = std::exchange(parkings_, {}),
          .timeout_count = std::exchange(timeout_count_, 0)};
}

std::span<KeyQueue* const> ChangeSet::take_dirty_queues() {
  committing_queues_ = std::exchange(dirty_queues_, {});
  return committing_queues_;
}

void ChangeSet::close_commit() {
  unsplittable_bytes_ = 0;
  urgency_ = CommitUrgency::none;
}

}  // namespace layby::subscription
