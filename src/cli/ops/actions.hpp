#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cli/ops/client.hpp"
#include "cli/options/action_options.hpp"
#include "ops/api/responses/entry_summary.hpp"
#include "ops/api/responses/overview.hpp"
#include "ops/model/model.hpp"

/// What the commands that send actions share, and the actions on whole subscriptions.
namespace layby::cli {

/// Returns why `version` no longer identifies the state of `entry`, or nothing. Ops and the shard's owner repeat the
/// check; this one keeps the entry out of the preview.
std::optional<std::string> find_version_conflict(const ops::EntryVersion& version,
                                                 const responses::EntrySummary& entry);

/// Returns an ActionRequest of docs/openapi.json without its id and target. Throws ConfigError.
boost::json::object make_action_request(const ActionOptions& action);

/// True if the subscription is silent or stopped.
bool is_unattended(const responses::SubscriptionOverview& subscription);

/// Prints a warning for each of `subscription_names`, as SERVICE/SUBSCRIPTION, that is unattended.
void warn_if_unattended(const responses::Overview& overview, const std::set<std::string>& subscription_names);

/// Expands SERVICE to its subscriptions in `overview`, and throws Error if it has none. SERVICE/SUBSCRIPTION is not
/// looked up, since it may not have reported yet.
std::vector<SubscriptionId> resolve_subscriptions(const std::string& name, const responses::Overview& overview);

/// Each of `names` is SERVICE or SERVICE/SUBSCRIPTION. Prints the outcomes, and throws Error unless all are done.
void act_on_subscriptions(const OpsOptions& options, const ActionOptions& action,
                          const std::vector<std::string>& names);

}  // namespace layby::cli
