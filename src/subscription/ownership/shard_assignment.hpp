#pragma once

#include <optional>
#include <string>
#include <vector>

namespace layby::subscription {

/// A node's name for each shard, or none.
using Owners = std::vector<std::optional<std::string>>;

/// Returns the node that should own each shard: equal shares for the ready nodes, moving as few shards as that allows.
/// With no node ready, nothing moves. Every node computes this for itself, so the result depends on nothing but the
/// arguments. `salt` varies which nodes get the remainder, so that it differs between subscriptions.
Owners assign_shards(const std::vector<std::string>& ready_nodes, const Owners& owners, const std::string& salt);

}  // namespace layby::subscription
