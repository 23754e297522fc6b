#include "subscription/shard/shard.hpp"

#include <algorithm>
#include <format>

#include "subscription/shard/problem_text.hpp"

namespace layby::subscription {
namespace {

Origin make_leader_origin(const ShardSetup& setup, const ledger::Topics& topics) {
  return {.role = topics.shard_role(setup.shard), .term = setup.term};
}

}  // namespace

Shard::Shard(ShardSetup setup, ledger::State committed, const ledger::Checkpoint& checkpoint)
    : setup_(std::move(setup)),
      topics_(setup_.names, setup_.id),
      committed_(std::move(committed)),
      clock_(*setup_.clock),
      random_(setup_.seed),
      lifecycle_(committed_, checkpoint, setup_),
      keys_(committed_, setup_.seed),
      intake_(checkpoint, make_leader_origin(setup_, topics_), setup_.shard, keys_),
      backlog_(intake_, setup_.limits, make_leader_origin(setup_, topics_), {topics_.held(), setup_.shard},
               checkpoint.next_number),
      outbox_(committed_, setup_.limits.max_outbox_size),
      breaker_(setup_.options, setup_.handler_history),
      crash_detector_(checkpoint, *setup_.suspect_lock),
      changes_(setup_, committed_, keys_, backlog_, outbox_),
      scheduler_(setup_.limits, clock_, lifecycle_, keys_, backlog_, changes_),
      retries_(setup_.options, clock_, random_, keys_, backlog_, changes_, scheduler_),
      remover_(setup_, topics_, clock_, lifecycle_, keys_, backlog_, outbox_, changes_, retries_, breaker_,
               slow_key_detector_),
      sorter_(setup_.limits, committed_, keys_, backlog_, changes_, scheduler_, retries_, remover_),
      loader_(committed_, keys_, backlog_, changes_, scheduler_, sorter_),
      admitter_(setup_.limits, clock_, lifecycle_, keys_, intake_, backlog_, changes_, scheduler_, breaker_),
      moved_keys_(setup_.limits, clock_, keys_, intake_, changes_, scheduler_, retries_),
      prober_(setup_.limits, clock_, random_, breaker_, keys_, backlog_, scheduler_, admitter_),
      outages_(clock_, keys_, breaker_, prober_, changes_),
      verdicts_(clock_, lifecycle_, breaker_, backlog_, changes_, scheduler_, retries_, outages_, remover_),
      calls_(setup_.options.timeout, clock_, keys_, breaker_, crash_detector_, changes_, prober_, verdicts_),
      starter_(clock_, keys_, backlog_, changes_, scheduler_, retries_, moved_keys_, crash_detector_, calls_),
      selector_(clock_, breaker_, scheduler_, admitter_, prober_, starter_),
      imports_(committed_, clock_, keys_, backlog_, changes_, sorter_),
      lifecycle_executor_(setup_, committed_, clock_, lifecycle_, keys_, intake_, backlog_, changes_, scheduler_,
                          retries_, admitter_, outages_, calls_, loader_, imports_),
      actions_(checkpoint, topics_, clock_, lifecycle_, keys_, intake_, changes_, scheduler_, retries_, remover_,
               imports_, lifecycle_executor_),
      commit_builder_({topics_.ledger(), setup_.shard}, committed_, clock_, lifecycle_, keys_, intake_, backlog_,
                      outbox_, changes_, scheduler_, crash_detector_, calls_, remover_, sorter_, imports_,
                      lifecycle_executor_, actions_) {}

void Shard::observe(const TopicMetadata& facts) {
  if (intake_.apply_metadata(facts)) changes_.request_commit(CommitUrgency::normal);
}

StepResult Shard::start_next_call(std::optional<Call>& call, const CallAllowance& allowance) {
  outages_.follow_history();
  admitter_.replay_paused_keys();
  if (setup_.leadership_lost.stop_requested()) return StepResult::idle;
  if (!lifecycle_.is_active()) {
    if (const auto result = lifecycle_executor_.step_inactive()) return *result;
  }
  if (!changes_.has_capacity()) {
    changes_.request_commit(CommitUrgency::immediate);
    return StepResult::idle;
  }
  const StepResult result = selector_.start_next_call(allowance, call);
  if (result == StepResult::idle && crash_detector_.is_active() && !breaker_.is_open() && is_caught_up()) {
    crash_detector_.reset();
    changes_.request_commit(CommitUrgency::normal);
  }
  return result;
}

void Shard::probe_handler_now() {
  outages_.record_handler_ready(calls_.count_open_calls() > 0 || scheduler_.has_ready_or_delayed_queues());
}

void Shard::tick(std::vector<CallTicket>& timed_out) {
  clock_.refresh();
  slow_key_detector_.record_sample(clock_.now(), keys_);
  outages_.follow_history();
  while (KeyQueue* queue = scheduler_.take_expired_delay()) {
    queue->find_deferred_wait() != nullptr ? verdicts_.review_deferred_wait(*queue) : scheduler_.end_delay(*queue);
  }
  calls_.check_deadlines(timed_out);
}

Time Shard::get_next_tick() const {
  const Time ramp_time = breaker_.get_next_call_time();
  return std::min({calls_.get_next_tick(), scheduler_.get_next_tick(), starter_.get_next_tick(),
                   prober_.get_next_tick(), ramp_time > clock_.now() ? ramp_time : Time::max()});
}

void Shard::stop_calling() {
  lifecycle_.apply(Lifecycle::Event::stop);
  // The next owner must know of the waits that are only in memory.
  for (KeyQueue* queue : scheduler_.take_deferred_waits()) verdicts_.review_deferred_wait(*queue);
  calls_.postpone_timed_out_keys();
  changes_.request_commit(CommitUrgency::normal);
}

void Shard::mark_delivered(ledger::SequenceNumber number) {
  if (outbox_.mark_delivered(number)) changes_.request_commit(CommitUrgency::normal);
}

ShardSummary Shard::get_summary() const {
  const ledger::Checkpoint& checkpoint = *committed_.checkpoint();
  ShardSummary summary{.subscription = setup_.id,
                       .ledger = committed_.manifest()->uuid,
                       .shard = setup_.shard,
                       .shards = committed_.manifest()->shard_count,
                       .stamp = checkpoint.stamp,
                       .entries = committed_.entries().size(),
                       .held = committed_.held_count(),
                       .digest = committed_.digest(),
                       .undelivered = outbox_.count_undelivered(),
                       // In standby, the positions are not the ones that the shard will start from.
                       .lag = committed_.lifecycle().standby ? 0 : intake_.compute_lag(checkpoint),
                       .paused = checkpoint.paused,
                       .problem = find_problem(),
                       .stage = committed_.lifecycle().get_stage()};
  if (const auto& outage = breaker_.get_outage_reason()) {
    summary.outage = outage->get_cause_text();
    // Without this field, ops treats `outage` as a reason that includes its detail.
    summary.outage_detail = outage->get_detail().value_or("");
  }
  if (!summary.paused && !summary.outage) summary.slow_keys = slow_key_detector_.find_slow_keys(keys_);
  return summary;
}

std::optional<std::string> Shard::find_problem() const {
  if (const auto missing_count = loader_.count_missing_records(); missing_count > 0) {
    return std::format("{} held records are missing from {}, so their keys are blocked: restore that topic",
                       missing_count, topics_.held());
  }
  if (committed_.lifecycle().standby) return std::nullopt;
  auto problem = lifecycle_.get_stored_state().group_conflict.or_else([&] { return intake_.get_problem(); });
  if (const auto pause = breaker_.get_history().find_reject_pause()) append_problem(problem, pause->problem);
  if (breaker_.get_history().is_at_call_limit()) {
    append_problem(problem,
                   "calls that hang have reached the limit on open calls, so other keys wait: restart the handler");
  }
  return problem;
}

bool Shard::is_caught_up() const {
  return calls_.count_open_calls() == 0 && scheduler_.is_idle() && !loader_.is_loading() && intake_.is_caught_up();
}

bool Shard::is_idle() const {
  return changes_.get_urgency() == CommitUrgency::none && !commit_builder_.is_commit_in_progress() &&
         !lifecycle_.is(Lifecycle::standby) && !breaker_.get_history().is_intake_paused() && is_caught_up();
}

}  // namespace layby::subscription
