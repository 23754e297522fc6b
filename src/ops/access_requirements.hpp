#pragma once

#include <span>
#include <string>

#include "broker/access_requirements.hpp"
#include "layby/ledger.hpp"

namespace layby::ops {

/// The topics and ACLs that a replica requires regardless of subscriptions.
broker::AccessRequirements get_access_requirements(const Names& names, const std::string& context);

/// The additional ACLs for one subscription.
broker::AccessRequirements get_access_requirements(const Names& names, const SubscriptionId& id,
                                                   std::span<const std::string> sources, const std::string& group_name);

}  // namespace layby::ops
