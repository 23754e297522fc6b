#pragma once

#include <utility>

#include "layby/ledger.hpp"

namespace layby::ledger::publisher {

/// Identifies an entry among all subscriptions of a ledger.
using EntryKey = std::pair<SubscriptionId, AggregateRef>;

}  // namespace layby::ledger::publisher
