#include "ops/api/action_submission.hpp"

#include <algorithm>

#include "ledger/messages.hpp"
#include "ops/sync.hpp"

namespace layby::ops {
namespace {

/// An answer can overtake the entry or the resolution that its commit changed.
bool reflects_answer(const std::optional<Entry>& entry, const Answer& answer) {
  const bool had_effect = answer.result == Answer::Result::done || answer.result == Answer::Result::failed;
  return !had_effect || !entry || !entry->is_open() || entry->view.stamp >= answer.stamp;
}

bool is_same_request(const ActionRecord& stored, const ActionRequest& action_request) {
  if (!stored.request || stored.request->kind != action_request.kind ||
      stored.request->retry_spec != action_request.retry_spec)
    return false;
  // An erasure removes these two fields from the log.
  const auto& parcel = stored.request->parcel;
  if (parcel && action_request.parcel && parcel->digest != action_request.parcel->digest) return false;
  if (stored.is_erasing() && stored.request->erasure != action_request.erasure) return false;
  if (!action_request.entry_version)
    return stored.subscription == action_request.subscription && stored.request->previewed == action_request.previewed;
  const Action& request = *stored.request;
  return stored.entry == action_request.entry_version->entry &&
         stored.generation == action_request.entry_version->generation &&
         request.head == action_request.entry_version->head &&
         request.tail == action_request.entry_version->tail.value_or(request.tail);
}

/// A rejection that is not written to the log.
ActionStatus make_rejection(const ActionRequest& action_request, std::string message) {
  Answer answer{.action = action_request.id, .result = Answer::Result::refused, .detail = std::move(message)};
  return {.action = {.id = action_request.id,
                     .subscription = action_request.subscription,
                     .entry = action_request.entry_version ? action_request.entry_version->entry : "",
                     .answers = {std::move(answer)}},
          .settled = true};
}

Request to_request(const ActionRequest& action_request, const std::optional<Entry>& entry) {
  Request request{{.id = action_request.id,
                   .kind = action_request.kind,
                   .subscription = action_request.subscription,
                   .retry_spec = action_request.retry_spec,
                   .by = action_request.by,
                   .note = action_request.note,
                   .parcel = action_request.parcel,
                   .erasure = action_request.erasure,
                   .previewed = action_request.previewed}};
  if (entry) {
    request.generation = action_request.entry_version->generation;
    request.action.subscription = entry->view.subscription;
    request.action.ref = entry->view.ref;
    request.action.head = action_request.entry_version->head;
    request.action.tail = action_request.entry_version->tail.value_or(entry->view.tail);
  }
  ledger::validate(request.action);
  return request;
}

/// Updates `progress` from the view.
void update_progress(const View& view, const ActionRequest& action_request, ActionStatus& progress) {
  auto latest = get_action_status(view, action_request.id);
  if (!latest) return;
  progress = is_same_request(latest->action, action_request)
                 ? std::move(*latest)
                 : make_rejection(action_request, "another action has this id: make a new one for each action");
}

}  // namespace

void validate_action_request(const ActionRequest& action_request, const Entry& entry) {
  to_request(action_request, entry);
}

std::optional<ActionStatus> get_action_status(const View& view, const std::string& action) {
  auto record = view.find_action(action);
  if (!record) return std::nullopt;
  ActionStatus progress{.action = std::move(*record), .decided = true};
  if (!progress.action.entry.empty()) progress.entry = view.find_entry(progress.action.entry);
  const Answer* verdict = progress.action.get_verdict();
  progress.settled = verdict != nullptr && reflects_answer(progress.entry, *verdict);
  return progress;
}

ActionSubmission::ActionSubmission(const Context& context, std::vector<ActionRequest> action_requests,
                                   const std::stop_token& stop)
    : view_(context.view), action_requests_(std::move(action_requests)), progress_(action_requests_.size()) {
  const auto is_unknown = [&](const ActionRequest& action_request) {
    return action_request.entry_version && !view_.find_entry(action_request.entry_version->entry);
  };
  if (std::ranges::any_of(action_requests_, is_unknown)) wait_for_sync(context, stop);
  for (ActionRequest& action_request : action_requests_) {
    // The log records an action under the entry's own id, not under its alias.
    if (const auto entry =
            action_request.entry_version ? view_.find_entry(action_request.entry_version->entry) : std::nullopt)
      action_request.entry_version->entry = entry->id;
  }
  std::vector<Record> requests;
  for (std::size_t index = 0; index < action_requests_.size(); ++index) {
    const ActionRequest& action_request = action_requests_[index];
    const bool removes_all_records =
        action_request.kind == Action::Kind::skip_all || action_request.kind == Action::Kind::erase_held;
    if (removes_all_records && action_request.entry_version && !action_request.entry_version->tail) {
      throw ConfigError("skip_all and erase_held must say which records were seen: write the entry as ID@HEAD:TAIL");
    }
    update_progress(view_, action_request, progress_[index]);
    if (progress_[index].decided || progress_[index].settled) continue;
    auto entry = action_request.entry_version ? view_.find_entry(action_request.entry_version->entry) : std::nullopt;
    if (action_request.entry_version && (!entry || entry->is_erased())) {
      progress_[index] =
          make_rejection(action_request, entry ? "it is already resolved: ERASED" : "there is no such entry");
      continue;
    }
    const Request request = to_request(action_request, entry);
    requests.push_back(to_record(request, context.topics));
    progress_[index] = {{.id = action_request.id,
                         .subscription = request.action.subscription,
                         .entry = entry ? entry->id : "",
                         .generation = request.generation,
                         .request = request.action,
                         .at = context.clock.now()},
                        std::move(entry)};
  }
  if (!requests.empty()) context.backend.append(requests);
}

bool ActionSubmission::refresh() {
  for (std::size_t index = 0; index < action_requests_.size(); ++index) {
    if (!progress_[index].settled) update_progress(view_, action_requests_[index], progress_[index]);
  }
  return std::ranges::all_of(progress_, &ActionStatus::settled);
}

}  // namespace layby::ops
