// Replacing the value of an entry's failing record.

#include "ledger/parcels.hpp"
#include "ledger/topics.hpp"
#include "ops/api/json.hpp"
#include "ops/api/routes.hpp"
#include "ops/query.hpp"

namespace layby::ops {

RouteResult routes::replace_value(const RequestContext& call) {
  const Query query{call.target, {"action", "note", "user", "wait"}};
  const Duration timeout = query.get_wait_timeout();
  const Entry entry = call.get_entry();
  if (!entry.view.ref.parking) throw HttpError(409, "this entry's ledger and held records are kept outside layby");
  const std::string& value = call.request.body;
  ActionRequest action_request{.id = query.get_text("action").value_or(""),
                               .kind = Action::Kind::replace,
                               .entry_version = EntryVersion::parse(call.target.path[2]),
                               .by = call.get_operator_name({{"user", query.get_text("user").value_or("")}}),
                               .note = query.get_text("note").value_or(""),
                               .parcel = Parcel{.size = value.size(), .digest = ledger::compute_payload_digest(value)}};
  validate_action_request(action_request, entry);

  // The value is not stored if the action will be rejected or has already been sent.
  if (entry.is_open() && entry.view.head <= action_request.entry_version->head &&
      !call.context.view.find_action(action_request.id)) {
    const ledger::Topics topics{call.context.backend.get_names(), entry.view.subscription};
    action_request.parcel =
        ledger::store_payloads(call.context.backend, topics.parcels(), entry.id, {&value, 1}).front();
  }
  return LongPoll{
      timeout,
      [submission = ActionSubmission{call.context, {std::move(action_request)}, call.stop}](bool is_final) mutable {
        return submission.refresh() || is_final ? std::optional{to_json(make_action_progress(
                                                      submission.get_progress().front(), Visibility::details))}
                                                : std::nullopt;
      }};
}

}  // namespace layby::ops
