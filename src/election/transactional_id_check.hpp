#pragma once

#include <optional>

#include "broker/inspector.hpp"
#include "layby/broker.hpp"
#include "layby/role.hpp"

namespace layby::election {

/// The latest transaction under the role's current epoch. None if there is none, or if the broker cannot report it:
/// acquiring a role must not depend on describing it.
std::optional<broker::Transaction> find_latest_transaction(broker::Backend& backend, const Role& role);

/// Throws ConfigError if a producer commits under the role's transactional id and writes no lease to this coordination
/// topic. If the latest transaction is not accounted for, it polls until the id has been idle for `lease`.
void check_transactional_id_unused(const Broker& broker, const Role& role, Duration lease);

}  // namespace layby::election
