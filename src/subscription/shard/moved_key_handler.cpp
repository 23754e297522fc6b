#include "subscription/shard/moved_key_handler.hpp"

#include <algorithm>
#include <format>
#include <optional>
#include <utility>

#include "ledger/moved_key.hpp"

namespace layby::subscription {
namespace {

constexpr Duration gate_poll_interval{20};

}  // namespace

void MovedKeyHandler::apply_pending_keys(const RepartitionTarget& target, std::shared_ptr<const PendingKeys> snapshot) {
  if (!std::ranges::contains(intake_.get_repartition_targets(), target)) return;
  RepartitionGate* gate = intake_.find_gate(target.topic);
  const ledger::Repartition previous_state = gate->get_state();
  for (const ledger::SequenceNumber number : gate->apply_snapshot(std::move(snapshot)))
    scheduler_.schedule_immediately(number);
  if (gate->get_state() == previous_state) return;
  intake_.update_repartition_targets();
  changes_.request_commit(CommitUrgency::normal);
}

bool MovedKeyHandler::apply_gate(KeyQueue& queue) {
  using Decision = RepartitionGate::Decision;
  // A record that has been called has passed the gate already, and other shards wait for it.
  const bool was_called = queue.get_attempts().call_count > 0;
  RepartitionGate* gate = was_called ? nullptr : intake_.find_gate(keys_.get_topic_name(queue));
  const Decision decision = gate != nullptr ? gate->decide_call(queue.get_head_record()) : Decision{};

  if (decision.kind == Decision::Kind::call) {
    if (queue.has_entry() && std::exchange(queue.edit_entry().waiting_rank, std::nullopt)) {
      changes_.mark_dirty(queue, CommitUrgency::normal);
    }
    return false;
  }
  const MovedKeyFacts facts{.has_entry = queue.has_entry(),
                            .predecessor_parked = decision.predecessor.parked,
                            .near_queue_limit = keys_.size() > limits_.max_queue_count / 2,
                            .deferred_for = clock_.now() - queue.ensure_deferred_at(clock_.now())};
  if (decision.kind == Decision::Kind::wait_for_snapshot || !should_park_moved_key(facts)) {
    scheduler_.delay(queue, gate_poll_interval);
    return true;
  }

  if (!queue.has_entry() || queue.is_blocked() || queue.get_entry().waiting_rank != decision.rank) {
    const Partition shard = decision.predecessor.shard;
    retries_.hold_for_predecessor(queue, decision.rank,
                                  make_reason(retry(std::format("{}{}", ledger::moved_key_reason, shard))));
    if (auto action_id = queue.take_pending_retry()) {
      changes_.add_answer(
          std::move(*action_id), changes_.get_ref(queue), Answer::Result::done,
          std::format("the record will be delivered after the key's earlier records in shard {}", shard));
    }
  }
  gate->add_waiting_entry(queue.get_number(), *queue.get_head_record().key(), decision);
  scheduler_.deactivate(queue);
  return true;
}

}  // namespace layby::subscription
