#pragma once

#include <optional>
#include <string_view>

#include "layby/ledger.hpp"

namespace layby::ledger {

/// The cause at the start of a `reason` that was stored without one: an HTTP status, an exit code, a signal, a
/// timeout, a Java exception's class, or a fixed message of layby. None if `reason` starts with anything else.
std::optional<Cause> infer_cause(std::string_view reason);

}  // namespace layby::ledger
