#include "ops/leader/job_runner.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "ops/query.hpp"

namespace layby::ops {
namespace {

// These limits keep a transaction much shorter than a lease.
constexpr int max_parts_per_commit = 10;
constexpr std::uint64_t max_job_bytes_per_commit = 4 * 1024 * 1024;

/// One action adds a command and a log record to a transaction.
std::uint64_t estimate_action_bytes(const Job& job) { return 2 * (1024 + job.note.size()); }

}  // namespace

JobRunner::Load JobRunner::run_step(Aggregate& aggregate, const Router& router, Time now) {
  std::vector<Job> running_jobs;
  std::size_t preview_count = 0;
  bool is_busy = false;
  for (const Job& stored : view_.get_job_table().list_open_jobs()) {
    Job job = aggregate.jobs().find(stored.id).value();
    if (job.ended_at) continue;
    if (job.started_at) {
      running_jobs.push_back(std::move(job));
    } else if (++preview_count > max_preview_count || now - job.created_at > preview_timeout) {
      aggregate.jobs().expire_preview(job.id);
    } else if (job.state == Job::State::preparing && !std::exchange(is_busy, true)) {
      extend_set(aggregate, job);
    }
  }

  std::erase_if(schedulers_,
                [&](const auto& scheduler) { return !std::ranges::contains(running_jobs, scheduler.first, &Job::id); });
  std::uint64_t remaining_bytes = max_job_bytes_per_commit;
  ++round_robin_index_;
  for (std::size_t i = 0; i < running_jobs.size(); ++i) {
    const Job& job = running_jobs[(round_robin_index_ + i) % running_jobs.size()];
    JobScheduler& scheduler = schedulers_.try_emplace(job.id, view_, aggregate, job, now).first->second;
    const auto step = scheduler.run_step(aggregate, router, remaining_bytes / estimate_action_bytes(job), now);
    remaining_bytes -= step.sent_count * estimate_action_bytes(job);
    is_busy = is_busy || step.has_more;
  }
  return is_busy ? Load::busy : running_jobs.empty() ? Load::idle : Load::waiting;
}

// An entry keeps its position in the listing while it is open, so none is added twice.
void JobRunner::extend_set(Aggregate& aggregate, const Job& job) const {
  EntryFilter filter = parse_filter(job.filter.value());
  if (filter.statuses.empty()) filter.statuses = {Status::scheduled, Status::exhausted, Status::unrecoverable};
  EntryPage page{.next = job.page_cursor.empty() ? std::nullopt : std::optional{parse_page_cursor(job.page_cursor)}};
  for (int part = 0; part < max_parts_per_commit; ++part) {
    page = view_.get_entry_table().list_entries(filter, page.next, JobPart::max_size);
    aggregate.jobs().extend_set(job.id, page.entries, page.next ? std::optional{to_text(*page.next)} : std::nullopt);
    if (!page.next) return;
  }
}

}  // namespace layby::ops
