#pragma once

#include <span>

#include "subscription/node/context.hpp"

namespace layby::subscription {

/// Ensures that the process may open the file descriptors that it needs to own every shard of `subscriptions`. Raises
/// the soft limit if necessary, and throws ConfigError if the hard limit is too low.
void reserve_descriptors(broker::Backend& backend, std::span<const SubscriptionContext> subscriptions);

}  // namespace layby::subscription
