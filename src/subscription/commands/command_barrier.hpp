#pragma once

#include <stop_token>

#include "subscription/node/context.hpp"

namespace layby::subscription {

/// The offset below which `shard` must have applied all commands before its first call after a takeover.
///
/// An open transaction hides everything from its first record on from a committed read, until the broker ends it. The
/// barrier is at its start, unless a committed command behind it restricts what the shard may deliver. Throws
/// BrokerError.
Offset find_command_barrier(const SubscriptionContext& context, Partition shard, const std::stop_token& stop);

}  // namespace layby::subscription
