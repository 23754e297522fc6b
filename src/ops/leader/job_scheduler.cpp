#include "ops/leader/job_scheduler.hpp"

#include <algorithm>
#include <ranges>
#include <variant>

namespace layby::ops {
namespace {

/// Bounds the time that one step spends on deferring entries.
constexpr std::uint64_t max_reads_per_step = 10'000;

}  // namespace

// The search goes backward and ends at the last unanswered entry, which is near `sent` unless some are deferred.
JobScheduler::JobScheduler(const StateReader& state, Aggregate& aggregate, const Job& job, Time now)
    : state_(state), job_id_(job.id) {
  std::uint64_t unanswered_count = job.next_index - job.get_answered_count();
  for (std::uint64_t index = job.next_index; unanswered_count > 0 && index-- > 0;) {
    const auto action = aggregate.actions().find(make_job_action_id(job_id_, index));
    if (!action) {
      get_entry_queue(aggregate, job, index, now).defer(index);
    } else if (action->job_position && action->answers.empty()) {
      get_queue(action->subscription, job, now).add_pending(index, *action);
    } else {
      continue;
    }
    --unanswered_count;
  }
}

JobScheduler::StepResult JobScheduler::run_step(Aggregate& aggregate, const Router& router, std::uint64_t max_count,
                                                Time now) {
  const Job job = aggregate.jobs().find(job_id_).value();
  record_answers(aggregate, job, now);
  for (JobQueue& queue : queues_ | std::views::values) queue.refill(job.rate, now);

  const std::uint64_t allowance = std::min(max_count, limiter_.refill(job.rate, now));
  std::vector<Selection> selections;
  select_deferred(selections, allowance);
  const std::uint64_t next_index = select_new(aggregate, job, selections, allowance, now);
  limiter_.consume(selections.size());

  std::uint64_t deferred_count = 0;
  for (const JobQueue& queue : queues_ | std::views::values) deferred_count += queue.get_deferred_count();
  aggregate.jobs().record_progress(job_id_, next_index, deferred_count);
  for (const auto& [index, queue] : selections) {
    if (aggregate.actions().send_job_action(job, index, get_version(index), router)) {
      queue->add_pending(index, aggregate.actions().find(make_job_action_id(job_id_, index)).value());
    }
  }
  if (job.rate) {
    for (JobQueue& queue : queues_ | std::views::values) queue.send_probes(aggregate, router, now);
  }
  parts_.clear();
  return {.sent_count = selections.size(),
          .has_more =
              (max_count > 0 && selections.size() == max_count) || next_index - job.next_index == max_reads_per_step};
}

void JobScheduler::record_answers(Aggregate& aggregate, const Job& job, Time now) {
  for (const Change& change : aggregate.get_batch().changes) {
    const auto* action = std::get_if<ActionRecord>(&change.state);
    if (action == nullptr || change.event != Event::answered || !action->job_position ||
        action->job_position->job != job_id_)
      continue;
    const auto queue = queues_.find(action->subscription.text());
    if (queue != queues_.end()) queue->second.record_answer(action->job_position->index, now);
  }
  std::uint64_t unanswered_count = 0;
  for (JobQueue& queue : queues_ | std::views::values) {
    for (const Answer& answer : aggregate.get_batch().probe_answers) queue.record_probe_answer(answer);
    unanswered_count += queue.get_pending_count() + queue.get_deferred_count();
  }
  if (unanswered_count == job.next_index - job.get_answered_count()) return;

  // An audit has committed answers in a batch of its own.
  for (JobQueue& queue : queues_ | std::views::values) {
    for (const std::uint64_t index : queue.get_pending_indexes()) {
      const auto action = aggregate.actions().find(make_job_action_id(job_id_, index));
      if (!action || !action->answers.empty()) queue.record_answer(index, now);
    }
  }
}

void JobScheduler::select_deferred(std::vector<Selection>& selections, std::uint64_t max_count) {
  while (selections.size() < max_count) {
    JobQueue* first = nullptr;
    for (JobQueue& queue : queues_ | std::views::values) {
      if (queue.get_deferred_count() == 0 || !queue.has_allowance()) continue;
      if (first == nullptr || queue.get_first_deferred() < first->get_first_deferred()) first = &queue;
    }
    if (first == nullptr) return;
    selections.push_back({first->get_first_deferred(), first});
    first->pop_deferred();
    first->consume_allowance();
  }
}

// After `select_deferred`, a queue that has deferred entries has no allowance, so each subscription keeps its order.
std::uint64_t JobScheduler::select_new(Aggregate& aggregate, const Job& job, std::vector<Selection>& selections,
                                       std::uint64_t max_count, Time now) {
  const std::uint64_t end = std::min(job.entry_count, job.next_index + max_reads_per_step);
  std::uint64_t index = job.next_index;
  for (; index < end && selections.size() < max_count; ++index) {
    JobQueue& queue = get_entry_queue(aggregate, job, index, now);
    if (queue.has_allowance()) {
      queue.consume_allowance();
      selections.push_back({index, &queue});
    } else if (is_blocked(job)) {
      break;
    } else if (aggregate.actions().find(make_job_action_id(job_id_, index))) {
      // The next leader could not tell that it is deferred. It is refused without a command.
      selections.push_back({index, nullptr});
    } else {
      queue.defer(index);
    }
  }
  return index;
}

bool JobScheduler::is_blocked(const Job& job) const {
  return job.lists_all_subscriptions() && std::ranges::all_of(job.subscriptions, [&](const std::string& name) {
           const auto queue = queues_.find(name);
           return queue != queues_.end() && !queue->second.has_allowance();
         });
}

JobQueue& JobScheduler::get_queue(const SubscriptionId& subscription, const Job& job, Time now) {
  const auto [queue, is_new] = queues_.try_emplace(subscription.text(), subscription);
  if (is_new) queue->second.refill(job.rate, now);
  return queue->second;
}

JobQueue& JobScheduler::get_entry_queue(Aggregate& aggregate, const Job& job, std::uint64_t index, Time now) {
  const auto entry = aggregate.entries().find(get_version(index).entry);
  return get_queue(entry ? entry->view.subscription : SubscriptionId{}, job, now);
}

EntryVersion JobScheduler::get_version(std::uint64_t index) {
  const auto [part, is_new] = parts_.try_emplace(index / JobPart::max_size);
  if (is_new) part->second = state_.read_job_set(job_id_, part->first * JobPart::max_size, JobPart::max_size);
  return EntryVersion::parse(part->second.at(index % JobPart::max_size));
}

}  // namespace layby::ops
