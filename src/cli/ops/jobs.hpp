#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>

#include "cli/ops/client.hpp"
#include "ops/api/responses/jobs.hpp"

/// Bulk jobs, which ops runs.
namespace layby::cli {

/// A job whose entries are fixed and counted. The destructor cancels it unless `start` was called.
class PreparedJob {
 public:
  /// `request` is a JobRequest of docs/openapi.json without `job` and `user`. `client` must outlive this object.
  PreparedJob(OpsClient& client, boost::json::object request);
  PreparedJob(const PreparedJob&) = delete;
  PreparedJob& operator=(const PreparedJob&) = delete;
  ~PreparedJob();

  /// The state after preparation.
  [[nodiscard]] const responses::JobSummary& get_summary() const { return summary_; }

  /// Returns the state after the start.
  responses::JobSummary start(const std::string& note, std::optional<std::uint32_t> rate);

 private:
  OpsClient& client_;
  responses::JobSummary summary_;
  bool is_started_ = false;
};

/// Prints a job's outcomes as they arrive, and returns its state once it has ended or made no progress for --wait.
/// Without --json, a job of more than `max_page_size` entries prints only its progress and the entries that are not
/// done. A stop request on `interrupt` cancels the job.
responses::JobSummary follow_job(OpsClient& client, const OpsOptions& options, const std::string& job_id,
                                 const std::stop_token& interrupt = {});

/// Prints the current outcome of each entry of `job`, or with `only_problems` of those that are answered and not done.
void print_job_entries(OpsClient& client, const OpsOptions& options, const responses::JobSummary& job,
                       bool only_problems);

/// Returns the state after the cancellation.
responses::JobSummary cancel_job(OpsClient& client, const std::string& job_id);

/// Returns text such as "950 of 1000 done, 2 failed, 48 pending".
std::string format_job_progress(const responses::JobSummary& job);

}  // namespace layby::cli
