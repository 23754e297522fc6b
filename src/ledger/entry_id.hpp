#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "layby/ledger.hpp"

namespace layby::ledger {

/// The id that the first release gives an entry. Unlike `parked_id` it is always a hash of the key too, so it can
/// confirm a guess at an erased key. It occurs in older ops logs and archives, and in what older nodes publish.
std::string get_legacy_id(const SubscriptionId& subscription, const AggregateRef& ref);

/// Whichever of `parked_id` and the legacy id is not `id`. None if there is no other.
std::optional<std::string> get_id_alias(std::string_view id, const SubscriptionId& subscription,
                                        const AggregateRef& ref);

}  // namespace layby::ledger
