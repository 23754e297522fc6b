#include "ops/leader/aggregate/action_aggregate.hpp"

#include <algorithm>
#include <format>
#include <ranges>
#include <set>
#include <utility>

#include "core/millis.hpp"
#include "ledger/action_preconditions.hpp"
#include "ledger/messages.hpp"
#include "ledger/redaction.hpp"
#include "ops/model/erasure_constants.hpp"

namespace layby::ops {
namespace {

/// Starts with `job_action_prefix`, so no client can use it.
constexpr std::string_view probe_id_prefix = "job--probe-";

bool is_fully_retired(const ShardAggregate::ShardsById& shards) {
  return !shards.empty() && std::ranges::all_of(shards | std::views::values, &Shard::retired);
}

/// Considers only the current ledger: an earlier subscription with the same name may be retired.
bool is_partly_retired(const ShardAggregate::ShardsById& shards) {
  std::set<std::string_view> active_ledgers;
  for (const auto& [id, shard] : shards) {
    if (!shard.retired) active_ledgers.insert(id.ledger);
  }
  return std::ranges::any_of(shards | std::views::values, [&](const Shard& shard) {
    return (shard.retired || shard.summary.stage == Stage::retired) && active_ledgers.contains(shard.summary.ledger);
  });
}

bool has_record_key(const Action& action) {
  return action.erasure ? action.erasure->key.has_value() : action.ref && action.ref->key;
}

/// Prefers the id of `stored`, which can be a legacy id. Empty without a `ref`.
std::string get_entry_id(const std::optional<Entry>& stored, const SubscriptionId& subscription,
                         const std::optional<AggregateRef>& ref) {
  if (stored) return stored->id;
  return ref ? parked_id(subscription, *ref) : "";
}

// The shard's owner validates the action again, since ops can lag behind it.
std::optional<std::string> get_rejection_reason(const ActionRecord& action, const std::optional<Entry>& entry) {
  const Action& request = *action.request;
  if (!request.ref) return std::nullopt;
  if (!entry) return "there is no such entry";
  const auto result = ledger::check_preconditions(
      {.generation = action.generation, .head = request.head, .tail = request.tail, .allow_empty_range = true},
      {.is_resolved = !entry->is_open(),
       .generation = entry->generation,
       .head = entry->view.head,
       .tail = entry->view.tail});
  if (result) return std::nullopt;
  const std::string outcome = entry->is_open() ? "" : get_outcome_name(entry->resolution->outcome);
  return ledger::format_rejection(result.error(), outcome, EntryVersion::from(*entry).to_string());
}

ActionRecord remove_key(ActionRecord action) {
  const auto strip = [&](AggregateRef& ref) {
    ref.key.reset();
    action.entry = ref.parking ? parked_id(action.subscription, ref) : std::string{erased_entry_id};
  };
  if (auto& request = action.request; request && request->ref) {
    if (request->ref->key) request->note = ledger::KeyRedactor{*request->ref->key}.redact_text(request->note);
    request->parcel.reset();
    strip(*request->ref);
  }
  for (Answer& answer : action.answers) {
    if (answer.ref) strip(*answer.ref);
    answer.detail = ledger::erased_text;
    answer.cause.reset();
  }
  return action;
}

}  // namespace

std::optional<ActionRecord> ActionAggregate::find(const std::string& id) const {
  const auto changed = changed_actions_.find(id);
  return changed == changed_actions_.end() ? state_.find_action(id) : changed->second;
}

void ActionAggregate::handle(const Request& request, const Route& route) {
  const Action& command = request.action;
  if (const auto stored = find(command.id)) {
    if (stored->request && has_record_key(command) && !has_record_key(*stored->request)) retract_request(command.id);
    return;
  }
  const auto entry = command.ref ? entries_.find(command.subscription, *command.ref) : std::nullopt;
  ActionRecord action{.id = command.id,
                      .subscription = command.subscription,
                      .entry = get_entry_id(entry, command.subscription, command.ref),
                      .generation = request.generation,
                      .request = command,
                      .at = now_};
  if (route.is_inherited) {
    action.shard_count = command.ref ? 1 : route.shard_count;
    return store(Event::recovered, std::move(action));
  }
  dispatch(std::move(action), entry, route);
}

void ActionAggregate::handle(const Answer& answer) {
  auto stored = find(answer.action);
  if (!stored && answer.action.starts_with(probe_id_prefix)) return batch_.probe_answers.push_back(answer);

  auto entry = answer.ref ? entries_.find(answer.subscription, *answer.ref) : std::nullopt;
  ActionRecord action =
      std::move(stored).value_or(ActionRecord{.id = answer.action,
                                              .subscription = answer.subscription,
                                              .entry = get_entry_id(entry, answer.subscription, answer.ref),
                                              .generation = entry ? entry->generation : 0,
                                              .at = now_});
  const bool is_duplicate = std::ranges::contains(action.answers, answer.shard, &Answer::shard);
  const bool is_erased = (entry && entry->is_erased()) || action.entry == erased_entry_id;
  if (is_erased) retract_answer(answer);
  if (is_duplicate || action.subscription != answer.subscription) return;

  if (answer.result == Answer::Result::not_parked && entry && entry->is_open() &&
      entry->generation == action.generation) {
    entries_.resolve(std::move(*entry), Outcome::not_parked, answer.stamp);
  }
  if (answer.result == Answer::Result::done && action.request && !action.request->ref) {
    shards_.apply_action(action.request->kind, answer);
  }
  if (action.job_position && action.answers.empty()) jobs_.record_result(action.job_position->job, answer.result);
  action.answers.push_back(answer);
  is_erased ? store_without_key(Event::answered, std::move(action)) : store(Event::answered, std::move(action));
}

bool ActionAggregate::send_job_action(const Job& job, std::uint64_t index, const EntryVersion& version,
                                      const Router& router) {
  ActionRecord action{
      .id = make_job_action_id(job.id, index), .entry = version.entry, .generation = version.generation, .at = now_};
  if (find(action.id)) {
    jobs_.record_result(job.id, Answer::Result::refused);
    return false;
  }
  const auto entry = entries_.find(version.entry);
  action.job_position = {job.id, index};
  if (entry) action.subscription = entry->view.subscription;
  action.request = {.id = action.id,
                    .kind = job.kind,
                    .subscription = action.subscription,
                    .ref = entry ? std::optional{entry->view.ref} : std::nullopt,
                    .head = version.head,
                    .tail = version.tail.value_or(version.head),
                    .retry_spec = job.retry_spec,
                    .by = job.by,
                    .note = job.note};
  const Route route = entry ? router(*action.request) : Route{.rejection_reason = "there is no such entry"};
  return dispatch(std::move(action), entry, route);
}

// No ledger has an empty UUID, so a shard of any version answers `not_parked`.
std::optional<std::string> ActionAggregate::send_probe(const SubscriptionId& subscription, Partition shard,
                                                       const Router& router) {
  Action probe{.id = std::format("{}{}-{}", probe_id_prefix, core::to_millis(now_), shard),
               .kind = Action::Kind::retry,
               .subscription = subscription,
               .ref = AggregateRef{.parking = Parking{.shard = shard}},
               .by = std::string{ledger::system_operator}};
  if (router(probe).rejection_reason) return std::nullopt;
  return batch_.commands.emplace_back(std::move(probe)).id;
}

void ActionAggregate::erase(const std::string& id) {
  auto action = find(id);
  if (action && remove_key(*action) != *action) store_without_key(Event::erased, std::move(*action));
}

// A request arrives either through the API or as a service's message.
void ActionAggregate::retract_request(const std::string& id) {
  for (const std::string_view kind : {"request", "action"})
    batch_.retracted_keys.push_back(std::format("{}/{}", kind, id));
}

void ActionAggregate::retract_answer(const Answer& answer) {
  batch_.retracted_keys.push_back(std::format("answer/{}/{}", answer.action, answer.shard));
}

void ActionAggregate::store(Event event, ActionRecord action) {
  changed_actions_.insert_or_assign(action.id, action);
  batch_.changes.push_back({event, now_, std::move(action)});
}

bool ActionAggregate::dispatch(ActionRecord action, const std::optional<Entry>& entry, const Route& route) {
  const Action& request = *action.request;
  const ShardAggregate::ShardsById& shards = shards_.get_shards(request.subscription);
  if (request.erasure && (request.erasure->entry || !route.has_ledger_topic || is_fully_retired(shards))) {
    accept_local_erasure(std::move(action));
    return false;
  }
  auto rejection_reason = get_rejection_reason(action, entry).or_else([&] { return route.rejection_reason; });
  if (is_fully_retired(shards)) {
    rejection_reason = "the subscription is retired";
  } else if (request.kind == Action::Kind::resume && is_partly_retired(shards)) {
    rejection_reason = "some of its shards are retired, and cannot be resumed: run `layby retire` again to finish";
  }
  if (rejection_reason) {
    refuse(std::move(action), entry, std::move(*rejection_reason));
    return false;
  }
  action.shard_count = request.ref ? 1 : route.shard_count;
  batch_.commands.push_back(request);
  store(Event::requested, std::move(action));
  return true;
}

void ActionAggregate::refuse(ActionRecord action, const std::optional<Entry>& entry, std::string reason) {
  action.answers.push_back({.action = action.id,
                            .subscription = action.subscription,
                            .result = Answer::Result::refused,
                            .detail = std::move(reason),
                            .at = now_});
  if (action.job_position) jobs_.record_result(action.job_position->job, Answer::Result::refused);
  entry && entry->is_erased() ? store_without_key(Event::refused, std::move(action))
                              : store(Event::refused, std::move(action));
}

// The answer has no stamp, which tells the Eraser that no command was sent.
void ActionAggregate::accept_local_erasure(ActionRecord action) {
  const auto& entry_id = action.request->erasure->entry;
  const auto entry = entry_id ? entries_.find(*entry_id) : std::nullopt;
  if (entry && entry->view.ref.key) {
    return refuse(std::move(action), {}, std::format("entry {} has a key: erase the key instead", entry->id));
  }
  if (entry && entry->is_open() && entry->view.ref.parking) {
    return refuse(std::move(action), {}, std::format("entry {} still holds records: send erase_held first", entry->id));
  }
  action.answers.push_back(
      {.action = action.id, .subscription = action.subscription, .detail = "accepted", .at = now_});
  store(Event::requested, std::move(action));
}

void ActionAggregate::store_without_key(Event event, ActionRecord action) {
  retract_request(action.id);
  for (const Answer& answer : action.answers) retract_answer(answer);
  store(event, remove_key(std::move(action)));
}

}  // namespace layby::ops
