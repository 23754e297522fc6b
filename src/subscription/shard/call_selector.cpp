#include "subscription/shard/call_selector.hpp"

namespace layby::subscription {

StepResult CallSelector::start_next_call(const CallAllowance& allowance, std::optional<Call>& call) {
  if (breaker_.is_open() || allowance.probe_timer != nullptr) return start_probe(allowance, call);
  if (clock_.now() < breaker_.get_next_call_time()) return StepResult::idle;
  if (scheduler_.has_pinned()) return starter_.try_start_call(*scheduler_.take_pinned(), allowance, call);
  const auto [result, queue] = select_queue(allowance);
  return queue != nullptr ? starter_.try_start_call(*queue, allowance, call) : result;
}

StepResult CallSelector::start_probe(const CallAllowance& allowance, std::optional<Call>& call) {
  const Prober::Selection selection = prober_.select_probe(allowance);
  if (selection.queue == nullptr) return selection.result;
  const StepResult result = starter_.try_start_call(*selection.queue, allowance, call);
  if (result == StepResult::call_started) prober_.record_probe_start(selection, allowance);
  return result;
}

// Two calls in three go to ready queues, so that backlogs shrink while new records still flow.
RecordAdmitter::Admission CallSelector::select_queue(const CallAllowance& allowance) {
  const bool activates_entry = scheduler_.can_activate_entry(allowance);
  if (activates_entry) scheduler_.activate_entry();

  const auto& ready = scheduler_.get_ready_queues();
  RecordAdmitter::Admission selection{StepResult::idle};
  if (ready.empty() || ++round_robin_index_ % 3 == 0) {
    selection = admitter_.admit(ready.empty() ? RecordAdmitter::records_per_step : 1, allowance.read_ahead);
  }
  if (selection.queue == nullptr && !ready.empty()) selection.queue = &scheduler_.pop_ready();
  if (activates_entry) selection.result = StepResult::made_progress;
  return selection;
}

}  // namespace layby::subscription
