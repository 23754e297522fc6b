#include <memory>

#include "cli/commands/commands.hpp"
#include "cli/io/output.hpp"
#include "cli/ops/display.hpp"
#include "cli/ops/jobs.hpp"
#include "cli/ops/outcomes.hpp"
#include "core/text.hpp"

namespace layby::cli {
namespace {

using responses::JobSummary;

struct JobOptions {
  OpsOptions ops;
  std::string id;
  std::uint64_t limit = 100;
  bool only_problems = false;
  std::string rate;
};

Row make_job_row(const JobSummary& job) {
  const std::string selection = !job.filter           ? "ids"
                                : job.filter->empty() ? "all"
                                                      : core::truncate_utf8(*job.filter, 100);
  return {job.job_id,
          job.kind.get_name(),
          job.state.get_name() + (job.cancelled_by ? " by " + *job.cancelled_by : ""),
          format_job_progress(job),
          job.rate ? std::to_string(*job.rate) + "/s" : "-",
          format_age(job.started_at),
          job.operator_name,
          selection,
          core::truncate_utf8(job.note, 200)};
}

void print_jobs(const OpsOptions& options, const std::vector<JobSummary>& jobs) {
  std::vector<Row> rows{{"JOB", "ACTION", "STATE", "PROGRESS", "RATE", "AGE", "BY", "ON", "NOTE"}};
  for (const JobSummary& job : jobs) {
    if (options.json) print_response(job);
    rows.push_back(make_job_row(job));
  }
  if (!options.json) write_output(format_table(rows));
}

void run_job_list(OpsClient& client, const JobOptions& options) {
  print_jobs(options.ops, client.get<responses::JobList>({"jobs"}, {{"limit", std::to_string(options.limit)}}).jobs);
}

void run_job_show(OpsClient& client, const JobOptions& options) {
  print_jobs(options.ops, {client.get<JobSummary>({"jobs", options.id})});
}

void run_job_entries(OpsClient& client, const JobOptions& options) {
  print_job_entries(client, options.ops, client.get<JobSummary>({"jobs", options.id}), options.only_problems);
}

void run_job_watch(OpsClient& client, const JobOptions& options) {
  const JobSummary job = follow_job(client, options.ops, options.id);
  require_all_done(job.done_count, job.entry_count);
}

void run_job_rate(OpsClient& client, const JobOptions& options) {
  boost::json::object request{{"rate", nullptr}};
  if (options.rate != "none") request["rate"] = ValueType<std::uint32_t>::parse(options.rate);
  print_jobs(options.ops, {client.post<JobSummary>({"jobs", options.id, "rate"}, {}, request)});
}

void run_job_cancel(OpsClient& client, const JobOptions& options) {
  print_jobs(options.ops, {cancel_job(client, options.id)});
}

}  // namespace

void add_job_command(Command& root) {
  const auto options = std::make_shared<JobOptions>();
  Command& job = root.add_subcommand("job", "Follow, pace or cancel the bulk actions that ops runs");
  const auto add_subcommand = [&](const char* name, const char* help,
                                  void (*run)(OpsClient&, const JobOptions&)) -> Command& {
    Command& command = job.add_subcommand(name, help);
    if (run != run_job_list) command.add_positional("JOB", options->id, "An id from layby job list").set_required();
    options->ops.add_to(command);
    command.set_action([options, run](const CommandContext&) {
      OpsClient client{options->ops};
      run(client, *options);
      return 0;
    });
    return command;
  };
  add_subcommand("list", "List the running jobs, and then the latest", run_job_list)
      .add_option("--limit", options->limit, "The maximum count, up to 1000");
  add_subcommand("show", "Show one job's progress", run_job_show);
  add_subcommand("entries", "Print the outcome of each of a job's entries", run_job_entries)
      .add_flag("--problems", options->only_problems, "Only those that failed, were refused or were not parked");
  add_subcommand("watch", "Print a job's outcomes until it ends; stopping this leaves it running", run_job_watch);
  add_subcommand("rate", "Change a running job's rate", run_job_rate)
      .add_positional("RATE", options->rate, "Entries per second, or none")
      .set_required();
  add_subcommand("cancel", "Send no more of a job; what was sent still takes effect", run_job_cancel);
}

}  // namespace layby::cli
