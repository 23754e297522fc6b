#include "cli/ops/jobs.hpp"

#include <algorithm>
#include <format>
#include <print>
#include <thread>
#include <utility>

#include <unistd.h>

#include "cli/ops/filters.hpp"
#include "cli/ops/outcomes.hpp"
#include "cli/options/action_options.hpp"
#include "core/ids.hpp"
#include "core/time.hpp"
#include "ops/api/responses/replica.hpp"

namespace layby::cli {
namespace {

namespace json = boost::json;
using namespace std::chrono_literals;
using responses::JobEntry;
using responses::JobSummary;

std::uint64_t count_sent(const JobSummary& job) { return job.entry_count - job.unsent_count; }
std::uint64_t count_answered(const JobSummary& job) { return count_sent(job) - job.pending_count; }

responses::JobEntryPage fetch_job_entries(OpsClient& client, const JobSummary& job, std::uint64_t first_index,
                                          std::uint64_t limit, http::Fields query = {}) {
  query.push_back({"from", std::to_string(first_index)});
  query.push_back({"limit", std::to_string(std::min(limit, max_page_size))});
  return client.get<responses::JobEntryPage>({"jobs", job.job_id, "entries"}, std::move(query));
}

/// The state of one `follow_job` call.
class JobFollower {
 public:
  JobFollower(OpsClient& client, const OpsOptions& options) : client_(client), options_(options) {}

  JobSummary run(const std::string& job_id, const std::stop_token& interrupt) {
    http::Fields long_poll_query;
    while (true) {
      const std::string cursor = client_.get<responses::ChangeCursor>({"changes"}, long_poll_query).cursor;
      long_poll_query = {{"after", cursor}, {"wait", "500ms"}};
      job_ = client_.get<JobSummary>({"jobs", job_id});
      if (interrupt.stop_requested() && !job_.ended_at) job_ = cancel_job(client_, job_id);
      const bool prints_entries = options_.json || job_.entry_count <= max_page_size;
      prints_entries ? print_settled_entries() : print_progress();
      const bool is_complete =
          job_.ended_at && (prints_entries ? printed_count_ : count_answered(job_)) == count_sent(job_);
      if (is_complete || check_stalled()) {
        if (!prints_entries) print_progress(true);
        prints_entries ? print_unsettled_entries() : print_job_entries(client_, options_, job_, true);
        print_final_state();
        return std::move(job_);
      }
      if (!prints_entries) std::this_thread::sleep_for(100ms);
    }
  }

 private:
  /// Records any progress, and returns true if there has been none for --wait.
  bool check_stalled() {
    const std::uint64_t progress_count = count_sent(job_) + count_answered(job_) + printed_count_;
    if (std::exchange(progress_count_, progress_count) != progress_count) last_progress_at_ = clock_.now();
    return clock_.now() - last_progress_at_ >= options_.timeout;
  }

  void print_settled_entries() {
    while (printed_count_ < count_answered(job_)) {
      const auto page = fetch_job_entries(client_, job_, next_index_, count_answered(job_) - printed_count_);
      if (page.entries.empty()) return;
      for (const JobEntry& job_entry : page.entries) {
        // A cancelled job can have unsent entries between its sent ones.
        const bool is_never_sent = job_.ended_at && job_entry.result == responses::ActionResult::unsent;
        if (!is_never_sent && !job_entry.settled) return;
        ++next_index_;
        if (is_never_sent) continue;
        print_outcome(options_, job_, job_entry);
        ++printed_count_;
      }
    }
  }

  void print_unsettled_entries() {
    for (; printed_count_ < count_sent(job_) && next_index_ < job_.entry_count; next_index_ += max_page_size) {
      auto page = fetch_job_entries(client_, job_, next_index_, max_page_size);
      for (JobEntry& job_entry : page.entries) {
        if (job_entry.result == responses::ActionResult::unsent) continue;
        ++printed_count_;
        if (job_entry.result == responses::ActionResult::pending && job_entry.entry) {
          job_entry.detail = format_timeout_detail(options_, job_entry.entry->subscription.text());
        }
        print_outcome(options_, job_, job_entry);
      }
    }
  }

  void print_progress(bool is_final = false) {
    static const bool is_terminal = isatty(STDERR_FILENO) != 0;
    if (is_terminal) {
      std::print(stderr, "\r{}\x1b[K{}", format_job_progress(job_), is_final ? "\n" : "");
    } else if (is_final || clock_.now() >= next_print_at_) {
      std::println(stderr, "{}", format_job_progress(job_));
      next_print_at_ = clock_.now() + 5s;
    }
  }

  void print_final_state() const {
    if (job_.state == responses::JobState::cancelled) {
      std::println(stderr, "The job was cancelled: {}.", format_job_progress(job_));
    } else if (!job_.ended_at) {
      std::println(stderr,
                   "The job has made no progress for {0}, and is still running: `layby job watch {1}`, or `layby job "
                   "cancel {1}`.",
                   core::format_duration(options_.timeout), job_.job_id);
    }
  }

  OpsClient& client_;
  const OpsOptions& options_;
  JobSummary job_;
  /// Outcomes are printed in index order.
  std::uint64_t next_index_ = 0;
  std::uint64_t printed_count_ = 0;
  core::SteadyClock clock_;
  std::uint64_t progress_count_ = 0;
  Time last_progress_at_ = clock_.now();
  Time next_print_at_ = clock_.now() + 5s;
};

}  // namespace

PreparedJob::PreparedJob(OpsClient& client, json::object request) : client_(client) {
  request.erase("note");
  request["job"] = core::generate_uuid().substr(24);
  request["user"] = get_user_name();
  do {
    summary_ = client.post<JobSummary>({"jobs"}, {}, request);
  } while (summary_.state == responses::JobState::preparing);
}

PreparedJob::~PreparedJob() {
  try {
    if (!is_started_) cancel_job(client_, summary_.job_id);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // Ops cancels an unstarted job within an hour.
  }
}

JobSummary PreparedJob::start(const std::string& note, std::optional<std::uint32_t> rate) try {
  is_started_ = true;
  json::object request{{"note", note}, {"user", get_user_name()}};
  if (rate) request["rate"] = *rate;
  return client_.post<JobSummary>({"jobs", summary_.job_id, "start"}, {}, request);
} catch (const std::exception&) {
  std::println(stderr, "The job may have started: see `layby job show {}`.", summary_.job_id);
  throw;
}

JobSummary follow_job(OpsClient& client, const OpsOptions& options, const std::string& job_id,
                      const std::stop_token& interrupt) try {
  return JobFollower{client, options}.run(job_id, interrupt);
} catch (const NotFoundError&) {
  throw;
} catch (const std::exception&) {
  std::println(stderr, "The job continues without this command: see `layby job show {}`.", job_id);
  throw;
}

void print_job_entries(OpsClient& client, const OpsOptions& options, const JobSummary& job, bool only_problems) {
  http::Fields query;
  if (only_problems) query.push_back({"only", "problems"});
  for (std::optional<std::uint64_t> index = 0; index;) {
    const auto page = fetch_job_entries(client, job, *index, max_page_size, query);
    for (const JobEntry& job_entry : page.entries) print_outcome(options, job, job_entry);
    index = page.next_index;
  }
}

JobSummary cancel_job(OpsClient& client, const std::string& job_id) {
  return client.post<JobSummary>({"jobs", job_id, "cancel"}, {}, {{"user", get_user_name()}});
}

std::string format_job_progress(const JobSummary& job) {
  std::string text = std::format("{} of {} done", job.done_count, job.entry_count);
  for (const auto& [count, label] : {std::pair{job.failed_count, "failed"},
                                     {job.refused_count, "refused"},
                                     {job.not_parked_count, "not parked"},
                                     {job.pending_count, "pending"},
                                     {job.unsent_count, "unsent"}}) {
    if (count > 0) text += std::format(", {} {}", count, label);
  }
  return text;
}

}  // namespace layby::cli
