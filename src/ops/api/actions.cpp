// Actions on single entries and on subscriptions.

#include <format>

#include "core/json.hpp"
#include "core/key_text.hpp"
#include "core/text.hpp"
#include "ledger/formats.hpp"
#include "ledger/messages.hpp"
#include "ledger/redaction.hpp"
#include "ops/api/json.hpp"
#include "ops/api/routes.hpp"
#include "ops/query.hpp"
#include "ops/sync.hpp"

namespace layby::ops {
namespace {

namespace json = boost::json;

constexpr std::size_t max_actions = 1000;

std::optional<Previewed> get_previewed_field(const json::object& object) try {
  const json::value* field = object.if_contains("previewed");
  return field != nullptr ? std::optional{ledger::from_json<Previewed>(*field)} : std::nullopt;
} catch (const std::runtime_error& error) {
  throw ConfigError(std::format("previewed: {}; pass it as the preview gave it", error.what()));
}

std::optional<Erasure> get_erasure_field(const json::object& fields) try {
  const auto key = core::get_bytes(fields, "key");
  const json::value* end = fields.if_contains("archive_end");
  const bool has_entry = fields.contains("entry");
  if (!key && !has_entry && end == nullptr) return std::nullopt;
  if (key.has_value() == has_entry || end == nullptr || !end->is_int64()) {
    throw ConfigError(
        R"(an erasure needs either its "key" or its "entry", and as "archive_end" the "end" that /v1/archive gave)");
  }
  return Erasure{key, end->get_int64(),
                 has_entry ? std::optional{EntryVersion::parse(get_text_field(fields, "entry")).entry} : std::nullopt};
} catch (const FormatError& error) {
  throw ConfigError(error.what());
}

/// A long `key` may be given whole, or as the entry key that listings show.
std::string resolve_entry_key(const View& view, const std::string& key) {
  const EntryPage page = view.get_entry_table().list_entries(
      {.key = key,
       .statuses = {Status::scheduled, Status::exhausted, Status::unrecoverable, Status::draining},
       .resolved = true},
      std::nullopt, 1);
  return page.entries.empty() ? ledger::make_entry_key(key) : *page.entries.front().view.ref.key;
}

/// Parses one element of "actions". The caller sets `by`.
ActionRequest parse_action_request(const json::value& value, const View& view) {
  validate_fields(value, {"action", "kind", "id", "service", "subscription", "retry_spec", "note", "previewed", "key",
                          "key_base64", "entry", "archive_end"});
  const json::object& fields = value.get_object();
  ActionRequest action_request{.id = get_text_field(fields, "action"),
                               .kind = get_kind_field(fields),
                               .subscription = {get_text_field(fields, "service")},
                               .retry_spec = get_retry_spec_field(fields),
                               .note = get_text_field(fields, "note"),
                               .erasure = get_erasure_field(fields),
                               .previewed = get_previewed_field(fields)};
  if (action_request.kind == Action::Kind::replace)
    throw ConfigError("send a corrected value to /v1/entries/ID/replace");
  if (action_request.kind == Action::Kind::import) throw ConfigError("records are imported with `layby import`");
  if (action_request.erasure && action_request.erasure->key) {
    if (core::is_utf8(action_request.note) && action_request.note.size() <= ledger::max_note_bytes)
      action_request.note = ledger::KeyRedactor{*action_request.erasure->key}.redact_text(action_request.note);
    action_request.erasure->key = resolve_entry_key(view, *action_request.erasure->key);
  }
  if (action_request.id.starts_with(job_action_prefix)) {
    throw ConfigError(
        std::format("ids that start with '{}' are kept for jobs' actions: make another", job_action_prefix));
  }
  if (fields.contains("id") == fields.contains("service")) throw ConfigError(R"(give either "id" or "service")");
  if (fields.contains("id")) action_request.entry_version = EntryVersion::parse(get_text_field(fields, "id"));
  if (fields.contains("subscription")) action_request.subscription.name = get_text_field(fields, "subscription");
  return action_request;
}

}  // namespace

RouteResult routes::list_actions(const RequestContext& call) {
  const Query query{call.target, {"service", "subscription", "limit"}};
  const View& view = call.context.view;
  responses::ActionList list;
  for (const ActionRecord& action : view.get_action_table().list_actions(
           query.get_text("service"), query.get_text("subscription"), query.get_limit())) {
    responses::ActionSummary& summary = list.actions.emplace_back(make_action_summary(action, call.get_visibility()));
    if (const auto entry = view.find_entry(action.entry)) {
      const auto& key = entry->view.ref.key;
      summary.key = responses::Bytes{key};
      if (key) summary.key_text = core::format_whole_key(*key);
    }
  }
  return to_json(std::move(list));
}

RouteResult routes::get_action(const RequestContext& call) {
  const Query query{call.target, {}};
  if (!call.context.view.find_action(call.target.path[2])) wait_for_sync(call.context, call.stop);
  const auto progress = get_action_status(call.context.view, call.target.path[2]);
  if (!progress) throw HttpError(404, "there is no such action: it is not decided yet, or it has expired");
  return to_json(make_action_progress(*progress, call.get_visibility()));
}

RouteResult routes::submit_actions(const RequestContext& call) {
  const Duration timeout = Query{call.target, {"wait"}}.get_wait_timeout();
  const json::object body = call.parse_body({"actions", "user"});
  const json::value* list = body.if_contains("actions");
  if (list == nullptr || !list->is_array() || list->get_array().size() > max_actions) {
    throw ConfigError(std::format("\"actions\" must be a list of at most {}", max_actions));
  }
  const std::string by = call.get_operator_name(body);
  std::vector<ActionRequest> action_requests;
  for (const json::value& element : list->get_array())
    action_requests.emplace_back(parse_action_request(element, call.context.view)).by = by;
  return LongPoll{timeout, [submission = ActionSubmission{call.context, std::move(action_requests), call.stop}](
                               bool is_final) mutable {
                    if (!submission.refresh() && !is_final) return std::optional<json::object>{};
                    responses::ActionProgressList response;
                    for (const ActionStatus& progress : submission.get_progress()) {
                      response.actions.push_back(make_action_progress(progress, Visibility::details));
                    }
                    return std::optional{to_json(std::move(response))};
                  }};
}

}  // namespace layby::ops
