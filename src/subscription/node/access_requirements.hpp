#pragma once

#include "broker/access_requirements.hpp"
#include "layby/ledger.hpp"
#include "layby/subscription.hpp"

namespace layby::subscription {

/// The access that a node requires. `options` must name its group.
broker::AccessRequirements get_node_requirements(const Names& names, const SubscriptionId& id,
                                                 const Subscription& options, const std::string& context);

/// The access that `layby import` requires.
broker::AccessRequirements get_import_requirements(const Names& names, const SubscriptionId& id,
                                                   std::span<const std::string> sources,
                                                   const std::string& dead_letter_topic, const std::string& context);

}  // namespace layby::subscription
