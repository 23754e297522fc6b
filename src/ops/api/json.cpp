#include "ops/api/json.hpp"

#include <algorithm>
#include <format>
#include <set>

#include <boost/describe/enum_from_string.hpp>

#include "core/join.hpp"
#include "core/key_text.hpp"
#include "core/text.hpp"
#include "core/time.hpp"
#include "ledger/fields.hpp"
#include "ledger/messages.hpp"
#include "ops/causes/cause.hpp"

namespace layby::ops {
namespace {

namespace json = boost::json;

/// The distinct details of the answers that have `result`.
std::string join_details(const ActionRecord& action, Answer::Result result, Visibility visibility) {
  std::set<std::string> details;
  for (const Answer& answer : action.answers) {
    if (answer.result == result) details.insert(get_visible_detail(answer, visibility));
  }
  return core::join(details, "; ");
}

}  // namespace

std::optional<responses::Timestamp> format_optional_time(const std::optional<Time>& time) {
  return time.transform(core::format_time);
}

std::optional<responses::RetrySchedule> make_retry_schedule(const std::optional<RetrySpec>& spec) {
  if (!spec) return std::nullopt;
  return responses::RetrySchedule{.max_retries = spec->max_retries,
                                  .backoff_ms = spec->backoff.count(),
                                  .max_backoff_ms = spec->max_backoff.count()};
}

responses::EntrySummary make_entry_summary(const Entry& entry, Visibility visibility) {
  const ParkedView& view = entry.view;
  responses::EntrySummary summary{.versioned_id = EntryVersion::from(entry).to_string(),
                                  .entry_id = entry.id,
                                  .subscription = view.subscription,
                                  .topic = view.ref.topic,
                                  .key = {view.ref.key},
                                  .retry_count = view.retries,
                                  .reason = get_visible_reason(view.reason, view.cause, visibility),
                                  .first_reason = get_visible_reason(view.first_reason, view.first_cause, visibility),
                                  .cause_id = get_cause_group(view, visibility).id,
                                  .failed_at = core::format_time(view.failed_at),
                                  .last_failed_at = core::format_time(view.last_failed_at),
                                  .partition = view.partition,
                                  .offset = view.offset};
  if (view.ref.key) summary.key_text = core::format_whole_key(*view.ref.key);
  if (const auto& resolution = entry.resolution) {
    summary.status = responses::EntryStatus::resolved;
    summary.retry_count = std::max(resolution->retries, view.retries);
    if (!resolution->reason.empty())
      summary.reason = get_visible_reason(resolution->reason, resolution->cause, visibility);
    summary.outcome = get_outcome_name(resolution->outcome);
    summary.resolved_at = core::format_time(resolution->resolved_at);
  } else {
    summary.status = to_api_enum<responses::EntryStatus>(view.status);
    summary.held_count = view.held();
    summary.next_retry_at.emplace(format_optional_time(view.next_retry_at));
    summary.retry_spec.emplace(make_retry_schedule(view.retry_spec));
    summary.head = view.head;
    summary.tail = view.tail;
  }
  return summary;
}

responses::ActionSummary make_action_summary(const ActionRecord& action, Visibility visibility) {
  responses::ActionSummary summary{.action_id = action.id,
                                   .subscription = action.subscription,
                                   .at = core::format_time(action.at),
                                   .result = responses::ActionResult::pending,
                                   .answer_count = action.answers.size(),
                                   .shard_count = action.shard_count};
  if (!action.entry.empty()) summary.versioned_id = EntryVersion::from(action).to_string();
  if (const auto& request = action.request) {
    summary.kind = request->kind;
    summary.operator_name = request->by;
    summary.note = request->note;
    if (request->previewed) summary.previewed.emplace(ledger::to_json(*request->previewed));
  }
  if (const Answer* verdict = action.get_verdict()) {
    summary.result = to_api_enum<responses::ActionResult>(verdict->result);
    summary.detail = join_details(action, verdict->result, visibility);
  }
  if (action.job_position) summary.job_id = action.job_position->job;
  return summary;
}

responses::ActionProgress make_action_progress(const ActionStatus& progress, Visibility visibility) {
  responses::ActionProgress response{make_action_summary(progress.action, visibility)};
  response.decided = progress.decided;
  response.settled = progress.settled;
  if (progress.entry) response.entry = make_entry_summary(*progress.entry, visibility);
  return response;
}

std::string get_text_field(const json::object& object, std::string_view name) {
  const json::value* field = object.if_contains(name);
  if (field == nullptr) return {};
  if (!field->is_string()) throw ConfigError(std::format("\"{}\" must be a string", name));
  return std::string{field->get_string()};
}

std::optional<RetrySpec> get_retry_spec_field(const json::object& object) try {
  const json::value* field = object.if_contains("retry_spec");
  return field != nullptr ? std::optional{ledger::from_json<RetrySpec>(*field)} : std::nullopt;
} catch (const FormatError& error) {
  throw ConfigError(std::format("retry_spec: {}", error.what()));
}

Action::Kind get_kind_field(const json::object& object) {
  Action::Kind kind{};
  if (boost::describe::enum_from_string(get_text_field(object, "kind").c_str(), kind)) return kind;
  std::vector<std::string_view> names;
  boost::mp11::mp_for_each<boost::describe::describe_enumerators<Action::Kind>>(
      [&](auto enumerator) { names.emplace_back(enumerator.name); });
  throw ConfigError(std::format("\"kind\" must be one of {}", core::join(names, ", ")));
}

void validate_fields(const json::value& value, std::initializer_list<std::string_view> known_fields) {
  if (!value.is_object())
    throw ConfigError(std::format("expected a JSON object with {}", core::join(known_fields, ", ")));
  for (const auto& field : value.get_object()) {
    if (!std::ranges::contains(known_fields, std::string_view{field.key()})) {
      throw ConfigError(std::format("the field \"{}\" is unknown: use {}", core::truncate_utf8(field.key(), 80),
                                    core::join(known_fields, ", ")));
    }
  }
}

}  // namespace layby::ops
