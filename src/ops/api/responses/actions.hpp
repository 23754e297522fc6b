#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <boost/describe/enum.hpp>
#include <boost/json/value.hpp>

#include "layby/ledger.hpp"
#include "ledger/fields.hpp"
#include "ops/api/responses/entry_summary.hpp"
#include "ops/api/responses/field_types.hpp"

namespace layby::ops::responses {

/// Only the entries of a job can be `unsent` or `expired`.
BOOST_DEFINE_ENUM_CLASS(ActionResult, unsent, pending, done, failed, refused, not_parked, expired)

struct ActionSummary : Object {
  std::string action_id{};
  /// Null, like `operator_name`, if the service itself took the action.
  std::optional<OpenEnum<Action::Kind>> kind{};
  /// Null for an action on a whole subscription.
  std::optional<std::string> versioned_id{};
  SubscriptionId subscription{};
  std::optional<std::string> operator_name{};
  std::string note{};
  Timestamp at{};
  OpenEnum<ActionResult> result{};
  std::string detail{};
  /// Opaque to clients.
  Omittable<boost::json::value> previewed{};
  std::uint64_t answer_count = 0;
  int shard_count = 0;
  std::optional<std::string> job_id{};
  /// Only in GET /v1/actions.
  Omittable<Bytes> key{};
  Omittable<std::string> key_text{};

  void visit_fields(auto& visit) {
    visit("action", action_id);
    visit("kind", kind);
    visit("id", versioned_id);
    visit("service", subscription.service);
    visit("subscription", subscription.name);
    visit("by", operator_name);
    visit("note", note);
    visit("at", at);
    visit("result", result);
    visit("detail", detail);
    visit("previewed", previewed);
    visit("answered", answer_count);
    visit("shards", shard_count);
    visit("job", job_id);
    visit("key", key);
    visit("key_text", key_text);
  }
};

/// GET /v1/actions
struct ActionList : Object {
  std::vector<ActionSummary> actions{};

  void visit_fields(auto& visit) { visit("actions", actions); }
};

/// GET /v1/actions/{action} and POST /v1/entries/{entry}/replace
struct ActionProgress : ActionSummary {
  /// True once the action is in the ops log.
  bool decided = false;
  /// True once it is answered and the replica's view shows its effect.
  bool settled = false;
  std::optional<EntrySummary> entry{};

  void visit_fields(auto& visit) {
    ActionSummary::visit_fields(visit);
    visit("decided", decided);
    visit("settled", settled);
    visit("entry", entry);
  }
};

/// POST /v1/actions
struct ActionProgressList : Object {
  std::vector<ActionProgress> actions{};

  void visit_fields(auto& visit) { visit("actions", actions); }
};

}  // namespace layby::ops::responses
