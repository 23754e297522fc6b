#include "ops/leader/aggregate/job_aggregate.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "ops/formats/formats.hpp"

namespace layby::ops {
namespace {

void add_to_totals(Job& job, const Entry& entry, std::uint64_t record_count) {
  job.record_count += record_count;
  std::string name = entry.view.subscription.text();
  if (job.subscriptions.size() < Job::max_listed_subscriptions && !std::ranges::contains(job.subscriptions, name)) {
    job.subscriptions.push_back(std::move(name));
  }
}

}  // namespace

std::optional<Job> JobAggregate::find(const std::string& id) const {
  const auto changed = batch_.totals.find(std::string{job_prefix} + id);
  return changed == batch_.totals.end() ? state_.find_job(id) : std::get<Job>(changed->second.state);
}

void JobAggregate::handle(const JobCommand& command) {
  using Verb = JobCommand::Verb;
  auto job = find(command.job);
  if (!job) {
    if (command.verb == Verb::prepare) prepare(command);
  } else if (command.verb == Verb::start && job->state == Job::State::ready) {
    job->state = Job::State::running;
    job->started_at = now_;
    job->by = command.by;
    job->note = command.note;
    job->rate = command.rate;
    store(Event::started, std::move(*job));
  } else if (command.verb == Verb::pace && job->state == Job::State::running && job->rate != command.rate) {
    job->rate = command.rate;
    store(Event::paced, std::move(*job));
  } else if (command.verb == Verb::cancel && !job->ended_at) {
    job->cancelled_by = command.by;
    cancel(std::move(*job));
  }
}

void JobAggregate::extend_set(const std::string& id, std::span<const Entry> entries,
                              std::optional<std::string> next_cursor) {
  Job job = find(id).value();
  std::vector<std::string> ids;
  for (const Entry& entry : entries) {
    ids.push_back(EntryVersion::from(entry).to_string());
    add_to_totals(job, entry, entry.view.held());
  }
  append_part(job, std::move(ids));
  if (!next_cursor) job.state = Job::State::ready;
  job.page_cursor = std::move(next_cursor).value_or("");
  store(Event::prepared, std::move(job));
}

void JobAggregate::expire_preview(const std::string& id) {
  if (auto job = find(id); job && !job->started_at && !job->ended_at) cancel(std::move(*job));
}

void JobAggregate::record_progress(const std::string& id, std::uint64_t next_index, std::uint64_t deferred_count) {
  Job job = find(id).value();
  if (job.next_index == next_index && job.deferred_count.value_or(0) == deferred_count) return;
  job.next_index = next_index;
  job.deferred_count = deferred_count > 0 ? std::optional{deferred_count} : std::nullopt;
  store(Event::progressed, std::move(job));
}

void JobAggregate::record_result(const std::string& id, Answer::Result result) {
  auto job = find(id);
  if (!job || job->get_pending_count() == 0) return;
  using Result = Answer::Result;
  ++(result == Result::done      ? job->done_count
     : result == Result::failed  ? job->failed_count
     : result == Result::refused ? job->refused_count
                                 : job->not_parked_count);
  store(Event::progressed, std::move(*job));
}

void JobAggregate::store(Event event, Job job) {
  if (job.state == Job::State::running && job.get_answered_count() == job.entry_count) {
    job.state = Job::State::finished;
    job.ended_at = now_;
    event = Event::finished;
  }
  std::string key = std::string{job_prefix} + job.id;
  batch_.totals.insert_or_assign(std::move(key), Change{event, now_, std::move(job)});
}

void JobAggregate::store(Event event, JobPart part) { batch_.changes.push_back({event, now_, std::move(part)}); }

// A stale id stays in the set, so that the job reports it as refused.
void JobAggregate::prepare(const JobCommand& command) {
  Job job = make_job(command, now_);
  std::set<std::string> entry_ids;
  std::vector<std::string> part_ids;
  for (const std::string& id : command.ids) {
    EntryVersion version = EntryVersion::parse(id);
    const auto entry = entries_.find(version.entry);
    if (entry) version.entry = entry->id;
    if (!entry_ids.insert(version.entry).second) continue;
    if (entry && entry->is_open()) {
      version.tail = version.tail.value_or(entry->view.tail);
      add_to_totals(job, *entry, std::clamp(*version.tail, entry->view.head, entry->view.tail) - entry->view.head);
    }
    part_ids.push_back(version.to_string());
    if (part_ids.size() == JobPart::max_size) append_part(job, std::exchange(part_ids, {}));
  }
  append_part(job, std::move(part_ids));
  if (!job.filter) job.state = Job::State::ready;
  store(Event::prepared, std::move(job));
}

void JobAggregate::append_part(Job& job, std::vector<std::string> ids) {
  if (ids.empty()) return;
  const std::uint64_t number = job.entry_count / JobPart::max_size;
  job.entry_count += ids.size();
  store(Event::chosen, JobPart{job.id, number, std::move(ids)});
}

void JobAggregate::cancel(Job job) {
  job.state = Job::State::cancelled;
  job.ended_at = now_;
  for (std::uint64_t number = 0; !job.started_at && number * JobPart::max_size < job.entry_count; ++number) {
    batch_.removed_keys.push_back(get_log_key(JobPart{job.id, number}));
  }
  store(Event::cancelled, std::move(job));
}

}  // namespace layby::ops
