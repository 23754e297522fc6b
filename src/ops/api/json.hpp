#pragma once

#include <optional>
#include <string_view>

#include <boost/describe/enum_to_string.hpp>
#include <boost/json/value.hpp>

#include "ledger/fields.hpp"
#include "ops/api/action_submission.hpp"
#include "ops/api/responses/actions.hpp"
#include "ops/api/responses/codec.hpp"
#include "ops/api/responses/entry_summary.hpp"
#include "ops/view/view.hpp"

/// The JSON that several routes share. docs/openapi.json describes it.
namespace layby::ops {

template <class Enum>
const char* name_of(Enum value) {
  return boost::describe::enum_to_string(value, "");
}

/// Converts an enumerator of the model to the API's enumerator of the same name.
template <class ApiEnum>
responses::OpenEnum<ApiEnum> to_api_enum(auto value) {
  return responses::OpenEnum<ApiEnum>{std::string{name_of(value)}};
}

std::optional<responses::Timestamp> format_optional_time(const std::optional<Time>& time);
std::optional<responses::RetrySchedule> make_retry_schedule(const std::optional<RetrySpec>& spec);
responses::EntrySummary make_entry_summary(const Entry& entry, Visibility visibility);
responses::ActionSummary make_action_summary(const ActionRecord& action, Visibility visibility);
responses::ActionProgress make_action_progress(const ActionStatus& progress, Visibility visibility);

// These read a request's body, and throw ConfigError.

/// Empty if the field is absent.
std::string get_text_field(const boost::json::object& object, std::string_view name);
Action::Kind get_kind_field(const boost::json::object& object);
std::optional<RetrySpec> get_retry_spec_field(const boost::json::object& object);

/// Rejects a field that is not in `known_fields`, so that a misspelled one is not ignored.
void validate_fields(const boost::json::value& json, std::initializer_list<std::string_view> known_fields);

}  // namespace layby::ops
