// The records of a context's log.
#include <algorithm>
#include <array>

#include "core/json_arena.hpp"
#include "core/millis.hpp"
#include "ops/formats/formats.hpp"
#include "ops/formats/stored_json.hpp"

namespace layby::ops {
namespace {

namespace json = boost::json;
using ledger::described::read_field;
using ChangeState = decltype(Change::state);

// In the order of the variant.
constexpr std::array<std::string_view, std::variant_size_v<ChangeState>> state_names{
    "entry", "action", "shard", "cursor", "alerts", "job", "part", "bucket"};

std::string get_state_key(const Entry& entry) { return std::string{entry_prefix} + entry.id; }
std::string get_state_key(const ActionRecord& action) { return std::string{action_prefix} + action.id; }
std::string get_state_key(const Shard& shard) { return get_log_key(shard.get_id()); }
std::string get_state_key(const Cursor& /*cursor*/) { return "cursor"; }
std::string get_state_key(const AlertState& /*alerts*/) { return "alerts"; }
std::string get_state_key(const Job& job) { return std::string{job_prefix} + job.id; }
std::string get_state_key(const JobPart& part) { return get_log_key(part); }
std::string get_state_key(const Bucket& bucket) { return get_log_key(bucket); }

/// Omits two fields that are empty in most entries and actions, which are most of the log.
void omit_empty_fields(const ChangeState& state, json::object& fields) {
  if (const auto* entry = std::get_if<Entry>(&state); entry != nullptr && entry->earlier_failures.empty())
    fields.erase("earlier");
  if (const auto* action = std::get_if<ActionRecord>(&state); action != nullptr && !action->job_position)
    fields.erase("sent_by");
}

/// A later version may add kinds of alert.
void drop_unknown_kinds(json::value& alerts) {
  const auto is_unknown = [](const json::value& element) {
    Alert::Kind kind{};
    return !boost::describe::enum_from_string(element.at("kind").as_string().c_str(), kind);
  };
  const auto drop = [&](json::array& list) {
    list.erase(std::remove_if(list.begin(), list.end(), is_unknown), list.end());
  };
  drop(alerts.at("news").as_array());
  drop(alerts.at("marks").as_array());
  if (json::value& outgoing = alerts.at("outgoing"); !outgoing.is_null()) drop(outgoing.at("alerts").as_array());
}

}  // namespace

Record to_record(const Change& change, const Topics& topics) {
  core::JsonArena arena;
  json::object document(
      {{"version", format_version}, {"event", get_event_name(change.event)}, {"at", core::to_millis(change.at)}},
      arena.get_storage());
  json::value& fields = document[state_names[change.state.index()]];
  std::visit([&](const auto& state) { ledger::described::write(fields, state); }, change.state);
  omit_empty_fields(change.state, fields.get_object());
  return make_json_record(topics.log, std::visit([](const auto& state) { return get_state_key(state); }, change.state),
                          document);
}

std::optional<Change> decode_change(std::string_view bytes) try {
  core::JsonArena arena;
  json::value document = parse_versioned(bytes, arena.get_storage());
  std::string event;
  read_field(document, "event", event);
  Change change{.event = parse_event(event)};
  read_field(document, "at", change.at);
  const auto* name =
      std::ranges::find_if(state_names, [&](auto element) { return document.get_object().contains(element); });
  if (name == state_names.end()) return std::nullopt;
  if (*name == "alerts") drop_unknown_kinds(document.at(*name));
  boost::mp11::mp_with_index<state_names.size()>(
      name - state_names.begin(), [&](auto index) { read_field(document, *name, change.state.emplace<index>()); });
  return change;
} catch (const boost::system::system_error& error) {
  throw FormatError(error.code().message());
}

}  // namespace layby::ops
