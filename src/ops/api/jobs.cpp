// Bulk jobs.

#include "ops/api/responses/jobs.hpp"

#include <algorithm>
#include <format>

#include "core/time.hpp"
#include "ops/api/job_filter.hpp"
#include "ops/api/json.hpp"
#include "ops/api/routes.hpp"
#include "ops/formats/fields.hpp"
#include "ops/query.hpp"
#include "ops/sync.hpp"

namespace layby::ops {
namespace {

namespace json = boost::json;
using State = Job::State;
using Verb = JobCommand::Verb;

constexpr Duration job_command_timeout = std::chrono::seconds{10};
constexpr std::ptrdiff_t max_running_jobs = 50;

responses::JobSummary make_job_summary(const Job& job, const View& view, Visibility visibility) {
  return {.job_id = job.id,
          .kind = job.kind,
          .state = to_api_enum<responses::JobState>(job.state),
          .filter = get_visible_filter(job, view, visibility),
          .retry_spec = make_retry_schedule(job.retry_spec),
          .subscriptions = job.subscriptions,
          .entry_count = job.entry_count,
          .record_count = job.record_count,
          .operator_name = job.by,
          .note = job.note,
          .rate = job.rate,
          .created_at = core::format_time(job.created_at),
          .started_at = format_optional_time(job.started_at),
          .ended_at = format_optional_time(job.ended_at),
          .cancelled_by = job.cancelled_by,
          .unsent_count = job.get_unsent_count(),
          .pending_count = job.get_pending_count(),
          .done_count = job.done_count,
          .failed_count = job.failed_count,
          .refused_count = job.refused_count,
          .not_parked_count = job.not_parked_count};
}

responses::JobEntry make_job_entry(const View& view, const Job& job, std::uint64_t index, const std::string& id,
                                   Visibility visibility) {
  using responses::ActionResult;
  const auto progress =
      index < job.next_index ? get_action_status(view, make_job_action_id(job.id, index)) : std::nullopt;
  const auto entry = progress ? progress->entry : view.find_entry(EntryVersion::parse(id).entry);
  responses::JobEntry job_entry{.index = index, .versioned_id = id, .result = ActionResult::unsent};
  // An action expires only after its job has ended and its entry has expired.
  const bool may_be_deferred = job.deferred_count && (!job.ended_at || entry);
  if (progress) {
    job_entry.result = ActionResult::pending;
    job_entry.settled = progress->settled;
    if (const Answer* verdict = progress->action.get_verdict()) {
      job_entry.result = to_api_enum<ActionResult>(verdict->result);
      job_entry.detail = get_visible_detail(*verdict, visibility);
    }
  } else if (index < job.next_index && !may_be_deferred) {
    job_entry.result = ActionResult::expired;
    job_entry.settled = true;
  }
  if (entry) job_entry.entry = make_entry_summary(*entry, visibility);
  return job_entry;
}

Job get_path_job(const RequestContext& call) {
  const std::string& id = call.target.path[2];
  if (!call.context.view.find_job(id)) wait_for_sync(call.context, call.stop);
  auto job = call.context.view.find_job(id);
  if (!job) throw HttpError(404, "there is no such job: check the id, or it has expired");
  return std::move(*job);
}

std::optional<std::uint32_t> get_rate_field(const json::object& body) {
  const json::value* field = body.if_contains("rate");
  if (field == nullptr || field->is_null()) return std::nullopt;
  const auto rate = field->try_to_number<std::uint32_t>();
  if (!rate) throw ConfigError("\"rate\" must be a whole number of entries a second, or null");
  return *rate;
}

std::vector<std::string> get_ids_field(const json::object& body) {
  std::vector<std::string> ids;
  const json::value* field = body.if_contains("ids");
  if (field == nullptr) return ids;
  if (!field->is_array() || field->get_array().empty() ||
      !std::ranges::all_of(field->get_array(), &json::value::is_string)) {
    throw ConfigError("\"ids\" must be a list of one or more entries' ids");
  }
  for (const json::value& id : field->get_array()) ids.emplace_back(id.get_string());
  return ids;
}

/// Sends `command` unless `is_applied` already holds for the job, and responds with the job once it holds. `is_applied`
/// may throw.
RouteResult submit_job_command(const RequestContext& call, const JobCommand& command,
                               std::function<bool(const Job&, bool is_final)> is_applied) {
  const Query query{call.target, {}};
  check(command);
  const View& view = call.context.view;
  const auto existing = view.find_job(command.job);
  if (!existing || !is_applied(*existing, true))
    call.context.backend.append(std::vector{to_record(command, call.context.topics)});
  return LongPoll{
      job_command_timeout,
      [&view, id = command.job, is_applied = std::move(is_applied)](bool is_final) -> std::optional<json::object> {
        if (const auto job = view.find_job(id); job && is_applied(*job, is_final))
          return to_json(make_job_summary(*job, view, Visibility::details));
        if (is_final) throw HttpError(503, "the ops leader has not applied this job command yet: retry the request");
        return std::nullopt;
      }};
}

}  // namespace

RouteResult routes::list_jobs(const RequestContext& call) {
  responses::JobList response;
  for (const Job& job :
       call.context.view.get_job_table().list_started_jobs(Query{call.target, {"limit"}}.get_limit())) {
    response.jobs.push_back(make_job_summary(job, call.context.view, call.get_visibility()));
  }
  return to_json(std::move(response));
}

RouteResult routes::get_job(const RequestContext& call) {
  const Query query{call.target, {}};
  return to_json(make_job_summary(get_path_job(call), call.context.view, call.get_visibility()));
}

RouteResult routes::list_job_entries(const RequestContext& call) {
  const Query query{call.target, {"from", "limit", "only"}};
  const View& view = call.context.view;
  const Job job = get_path_job(call);
  const std::uint64_t from = std::min(query.get_number("from").value_or(0), job.entry_count);
  responses::JobEntryPage response;
  std::uint64_t next = from;
  const auto add_entry = [&](std::uint64_t index, const std::string& id) {
    response.entries.push_back(make_job_entry(view, job, index, id, call.get_visibility()));
    next = index + 1;
  };
  if (const auto only = query.get_text("only"); !only) {
    for (const std::string& id : view.read_job_set(job.id, from, query.get_limit())) add_entry(next, id);
  } else if (only == "problems") {
    for (const ActionRecord& action : view.get_action_table().list_job_problems(job.id, from, query.get_limit())) {
      // The log has an action a moment before the job's counts.
      if (action.job_position->index < job.next_index)
        add_entry(action.job_position->index, EntryVersion::from(action).to_string());
    }
  } else {
    throw ConfigError("the parameter 'only' must be 'problems'");
  }
  if (std::ssize(response.entries) == query.get_limit() && next < job.entry_count) response.next_index = next;
  return to_json(std::move(response));
}

RouteResult routes::prepare_job(const RequestContext& call) {
  const json::object body = call.parse_body({"job", "kind", "ids", "filter", "retry_spec", "user"});
  const JobCommand command{
      .verb = Verb::prepare,
      .job = get_text_field(body, "job"),
      .by = call.get_operator_name(body),
      .kind = get_kind_field(body),
      .retry_spec = get_retry_spec_field(body),
      .filter = body.contains("filter") ? std::optional{get_text_field(body, "filter")} : std::nullopt,
      .ids = get_ids_field(body)};
  if (command.filter) call.context.view.get_entry_table().validate_filter(parse_filter(*command.filter));
  return submit_job_command(call, command, [requested = make_job(command, {})](const Job& job, bool is_final) {
    if (std::tie(job.kind, job.retry_spec, job.filter, job.ids_digest) !=
        std::tie(requested.kind, requested.retry_spec, requested.filter, requested.ids_digest)) {
      throw HttpError(409, "another job has this id: make a new one for each job");
    }
    return is_final || job.state != State::preparing;
  });
}

RouteResult routes::start_job(const RequestContext& call) {
  const json::object body = call.parse_body({"rate", "note", "user"});
  const Job job = get_path_job(call);
  if (job.state == State::preparing)
    throw HttpError(409, "the job's set is still being counted: wait until it is ready");
  if (job.state == State::ready && std::ranges::count(call.context.view.get_job_table().list_open_jobs(),
                                                      State::running, &Job::state) >= max_running_jobs) {
    throw HttpError(409, std::format("{} jobs are running: wait for one, or cancel one", max_running_jobs));
  }
  const JobCommand command{.verb = Verb::start,
                           .job = job.id,
                           .by = call.get_operator_name(body),
                           .rate = get_rate_field(body),
                           .note = get_text_field(body, "note")};
  return submit_job_command(call, command, [](const Job& current, bool /*is_final*/) {
    if (current.ended_at && !current.started_at)
      throw HttpError(409, "the job was cancelled, or expired before it was started: create a new job");
    return current.started_at.has_value();
  });
}

RouteResult routes::set_job_rate(const RequestContext& call) {
  const json::object body = call.parse_body({"rate"});
  if (!body.contains("rate")) throw ConfigError("give a \"rate\", or null for none");
  const Job job = get_path_job(call);
  if (!job.started_at) throw HttpError(409, "the job has not started: give the rate when you start it");
  const JobCommand command{
      .verb = Verb::pace, .job = job.id, .by = call.get_operator_name(body), .rate = get_rate_field(body)};
  return submit_job_command(call, command, [rate = command.rate](const Job& current, bool /*is_final*/) {
    return current.ended_at || current.rate == rate;
  });
}

RouteResult routes::cancel_job(const RequestContext& call) {
  const JobCommand command{
      .verb = Verb::cancel, .job = get_path_job(call).id, .by = call.get_operator_name(call.parse_body({"user"}))};
  return submit_job_command(call, command,
                            [](const Job& current, bool /*is_final*/) { return current.ended_at.has_value(); });
}

}  // namespace layby::ops
