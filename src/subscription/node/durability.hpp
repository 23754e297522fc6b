#pragma once

#include "broker/durability_monitor.hpp"
#include "subscription/node/context.hpp"

namespace layby::subscription {

/// Monitors the subscription's own topics and the coordination topic, and reports to `context.problems`.
broker::DurabilityMonitor start_durability_monitor(const SubscriptionContext& context);

}  // namespace layby::subscription
