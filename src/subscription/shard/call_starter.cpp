#include "subscription/shard/call_starter.hpp"

#include <format>

namespace layby::subscription {
namespace {

constexpr Duration start_poll_interval{50};

}  // namespace

StepResult CallStarter::try_start_call(KeyQueue& queue, const CallAllowance& allowance, std::optional<Call>& call) {
  if (!scheduler_.is_deliverable(queue)) {
    scheduler_.reschedule(queue);
    return StepResult::made_progress;
  }
  if (!backlog_.load_head(queue)) {
    // The HeldRecordLoader schedules the key when it reads the record.
    scheduler_.deactivate(queue);
    return StepResult::made_progress;
  }
  if (queue.stops_at_head() && queue.has_entry() && !queue.is_blocked()) {
    retries_.stop_at_dead_letter(queue);
    scheduler_.reschedule(queue);
    return StepResult::made_progress;
  }
  if (moved_keys_.defer_if_moved(queue)) return StepResult::made_progress;
  if (!excluded_keys_.empty() && excluded_keys_.contains(format_key_id(queue))) {
    scheduler_.delay(queue, start_poll_interval);
    return StepResult::made_progress;
  }
  if (queue.is_blocked() && !(queue.has_pending_retry() ? allowance.operator_retry : allowance.scheduled_retry)) {
    const ledger::SequenceNumber number = queue.get_number();
    queue.has_pending_retry() ? scheduler_.schedule_immediately(number) : scheduler_.schedule_at(number, clock_.now());
    scheduler_.deactivate(queue);
    return StepResult::made_progress;
  }
  if (crash_detector_.is_active()) {
    if (const auto result = check_for_crash_loop(queue)) return *result;
  }
  calls_.start_call(queue, allowance.started_at.value_or(clock_.now()), call);
  return StepResult::call_started;
}

std::optional<StepResult> CallStarter::check_for_crash_loop(KeyQueue& queue) {
  using Decision = ProcessCrashDetector::Decision;
  const Decision decision = crash_detector_.decide_call(queue.get_head_record(), calls_.count_open_calls());
  if (crash_detector_.needs_commit()) changes_.request_commit(CommitUrgency::immediate);
  if (decision == Decision::call) return std::nullopt;
  if (decision == Decision::wait) {
    scheduler_.pin(queue);
    return StepResult::idle;
  }
  const Reason reason = make_reason(reject("the process died each time that this record was being handled"));
  if (queue.has_pending_retry()) {
    changes_.add_answer(*queue.take_pending_retry(), changes_.get_ref(queue), Answer::Result::failed, reason.text,
                        reason.get_cause());
  }
  retries_.apply_policy(queue, {.trigger = FailureTrigger::process_crash}, reason);
  scheduler_.reschedule(queue);
  return StepResult::made_progress;
}

std::string CallStarter::format_key_id(const KeyQueue& queue) const {
  const std::string& topic = keys_.get_topic_name(queue);
  if (queue.has_key()) return std::format("{}/{}", topic, queue.get_key());
  return std::format("{}:{}:{}", topic, queue.get_head_record().partition(), queue.get_head_record().offset());
}

std::set<std::string> CallStarter::get_busy_keys() const {
  std::set<std::string> busy_keys;
  keys_.for_each([&](const KeyQueue& queue) {
    if (queue.has_open_call()) busy_keys.insert(format_key_id(queue));
  });
  return busy_keys;
}

Time CallStarter::get_next_tick() const {
  return scheduler_.has_pinned() || !excluded_keys_.empty() ? clock_.now() + start_poll_interval : Time::max();
}

}  // namespace layby::subscription
