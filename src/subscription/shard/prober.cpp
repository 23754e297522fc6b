#include "subscription/shard/prober.hpp"

#include <algorithm>
#include <chrono>
#include <tuple>

namespace layby::subscription {
namespace {

// The window grows by this many keys with each probe.
constexpr std::size_t window_step_key_count = 1024;
constexpr int max_early_probe_count = 8;
// A probe that hangs delays the next one for at least this long.
constexpr Duration min_open_probe_interval = std::chrono::seconds{1};
// Each probe that hangs parks its key, so only this many may be open for new arrivals.
constexpr int max_open_arrival_probes = 4;
// A healthy key may lie within a short run of failing ones. Trying that many once, one at a time, costs little.
constexpr std::size_t max_sweep_count = 256;

}  // namespace

ProbeTimer& Prober::get_timer(const CallAllowance& allowance) {
  return breaker_.is_open() ? outage_timer_ : *allowance.probe_timer;
}

Prober::Selection Prober::select_probe(const CallAllowance& allowance) {
  const ProbeTimer& timer = get_timer(allowance);
  if (widen_window(timer)) return {StepResult::made_progress};
  const bool new_arrival = has_new_arrival(timer, allowance);
  const bool sweep = can_sweep();
  const Time min_time = breaker_.is_open() ? get_min_probe_time(new_arrival) : breaker_.get_next_call_time();
  if (!sweep && clock_.now() < std::max(timer.get_due_time(new_arrival), min_time)) return {StepResult::idle};

  Selection selection{StepResult::call_started, scheduler_.take_pinned()};
  if (selection.queue == nullptr) {
    const bool at_random = !sweep && timer.get_probe_count() % 2 == 1 && (!new_arrival || is_window_full(timer));
    selection = select_queue(at_random, allowance);
  }
  selection.kind = new_arrival ? ProbeKind::new_arrival : ProbeKind::periodic;
  if (sweep) selection.kind = ProbeKind::sweep;
  return selection;
}

void Prober::record_probe_start(const Selection& selection, const CallAllowance& allowance) {
  if (breaker_.is_open()) {
    selection.queue->mark_as_probe(selection.kind);
    ++open_probe_count_;
    if (selection.kind == ProbeKind::new_arrival) ++open_arrival_probe_count_;
  }
  last_probe_at_ = clock_.now();
  new_arrival_count_ = std::max(0, new_arrival_count_ - 1);
  if (new_arrival_count_ == 0) newest_timestamp_.reset();
  if (selection.kind == ProbeKind::sweep) {
    --remaining_sweep_count_;
  } else {
    get_timer(allowance).record_probe(clock_.now());
  }
}

void Prober::record_probe_end(ProbeKind kind) {
  if (kind != ProbeKind::none) --open_probe_count_;
  if (kind == ProbeKind::new_arrival) --open_arrival_probe_count_;
}

void Prober::begin_outage() {
  outage_timer_.start(clock_.now());
  remaining_sweep_count_ = max_sweep_count;
}

// A run of bad records must not hide the healthy ones behind it, so probes sample a window that grows as they fail.
bool Prober::widen_window(const ProbeTimer& timer) {
  if (is_window_full(timer)) return false;
  // An untried key that gets more records is as likely to succeed as a new one.
  const RecordAdmitter::UntriedKeyCallback renew_key = [&](KeyQueue& queue, Time timestamp) {
    keys_.renew_serial(queue);
    record_arrival(timestamp, timer);
  };
  const auto [result, queue] = admitter_.admit(RecordAdmitter::records_per_step, true, &renew_key);
  if (queue != nullptr) {
    record_arrival(queue->get_head_record().timestamp(), timer);
    backlog_.release_head(*queue);
    scheduler_.push_ready(*queue);
  }
  return result != StepResult::idle;
}

void Prober::record_arrival(Time timestamp, const ProbeTimer& timer) {
  newest_timestamp_ = timestamp;
  // Keys that are read before the first probe were already waiting.
  const bool is_new = clock_.now() >= timer.get_first_probe_time();
  new_arrival_count_ = is_new ? std::min(new_arrival_count_ + 1, max_early_probe_count) : 0;
}

bool Prober::is_window_full(const ProbeTimer& timer) const {
  return keys_.size() >= window_step_key_count * (timer.get_probe_count() + 1) ||
         backlog_.get_buffered_bytes() >= max_window_bytes_;
}

bool Prober::has_new_arrival(const ProbeTimer& timer, const CallAllowance& allowance) const {
  // Shards can share a timer, so each one's first probe is early too.
  const bool is_first_probe =
      last_probe_at_ < timer.get_first_probe_time() && timer.get_probe_count() < max_early_probe_count;
  const auto& ready = scheduler_.get_ready_queues();
  return new_arrival_count_ > 0 || is_first_probe ||
         (scheduler_.can_activate_entry(allowance) && scheduler_.has_immediate_timer()) ||
         (!ready.empty() && ready.back()->has_pending_retry());
}

bool Prober::can_sweep() const {
  const auto& ready = scheduler_.get_ready_queues();
  return breaker_.get_state() == Breaker::State::failing && remaining_sweep_count_ > 0 &&
         ready.size() <= max_sweep_count && open_probe_count_ == 0 &&
         clock_.now() >= outage_timer_.get_first_probe_time() &&
         std::ranges::any_of(ready, [](const KeyQueue* queue) { return queue->get_attempts().call_count == 0; });
}

Time Prober::get_min_probe_time(bool new_arrival) const {
  if (open_probe_count_ == 0) return {};
  return std::max(outage_timer_.get_due_time(new_arrival && open_arrival_probe_count_ < max_open_arrival_probes),
                  outage_timer_.get_last_probe_time() + min_open_probe_interval);
}

// Unless `at_random`, it selects an operator's retry, or else the newest of the keys with the fewest calls.
Prober::Selection Prober::select_queue(bool at_random, const CallAllowance& allowance) {
  const auto& ready = scheduler_.get_ready_queues();
  auto selected = std::ranges::find_if(ready, [](const KeyQueue* queue) { return queue->get_attempts().probe_first; });
  if (selected == ready.end()) {
    // An operator's retry is due at once, and need not wait until every other record has been probed.
    if (scheduler_.can_activate_entry(allowance) && (ready.empty() || scheduler_.has_immediate_timer())) {
      scheduler_.activate_entry();
      return {StepResult::made_progress};
    }
    if (ready.empty()) return {StepResult::idle};
    const auto get_priority = [](const KeyQueue* queue) {
      return std::tuple{queue->has_pending_retry(), -queue->get_attempts().call_count, queue->get_serial()};
    };
    selected = at_random ? ready.begin() + static_cast<std::ptrdiff_t>(random_() % ready.size())
                         : std::ranges::max_element(ready, {}, get_priority);
  }
  return {StepResult::call_started, &scheduler_.take_ready(selected)};
}

Time Prober::get_next_tick() const {
  if (!breaker_.is_open()) return Time::max();
  for (const bool new_arrival : {true, false}) {
    if (const Time time = get_min_probe_time(new_arrival); time > clock_.now()) return time;
  }
  return outage_timer_.get_next_due_time(clock_.now());
}

}  // namespace layby::subscription
