#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "cli/ops/client.hpp"
#include "ops/api/responses/actions.hpp"

namespace layby::cli {

struct ActionTarget {
  SubscriptionId subscription{};
  /// The entry's id as it was shown to the operator. Empty for an action on the whole subscription.
  std::string versioned_id{};
};

using ActionOutcomes = std::vector<responses::ActionProgress>;

/// Calls `post` until all its actions are settled or `timeout` has passed. Each call must post the same `action_count`
/// actions, with its argument as the `wait` parameter.
ActionOutcomes wait_for_outcomes(OpsClient& client, std::size_t action_count, Duration timeout,
                                 const std::function<ActionOutcomes(const std::string& wait)>& post);

/// Sends `request`, from `make_action_request`, to each of at most 1,000 `targets`. Prints and returns the outcomes.
ActionOutcomes send_actions(OpsClient& client, const OpsOptions& options, const boost::json::object& request,
                            std::span<const ActionTarget> targets);

/// `send_actions` for one target.
responses::ActionProgress send_action(OpsClient& client, const OpsOptions& options, const boost::json::object& request,
                                      const ActionTarget& target);

bool is_done(const responses::ActionProgress& outcome);
std::uint64_t count_done(const ActionOutcomes& outcomes);

}  // namespace layby::cli
