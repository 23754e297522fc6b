#pragma once

#include <stop_token>

#include "subscription/node/context.hpp"

namespace layby::subscription {

/// Reads a shard's held records into it, while the shard already runs. `range` is that of its held partition at the
/// takeover.
void load_held_records(const SubscriptionContext& context, const ShardHandle& handle, broker::Bounds range,
                       const std::stop_token& stop);

}  // namespace layby::subscription
