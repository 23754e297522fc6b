#pragma once

#include <string>
#include <variant>

#include "ops/model/model.hpp"

namespace layby::ops {

/// A decoded record of the ops log: a change, or the key of a tombstone.
using LogRecord = std::variant<Change, std::string>;

}  // namespace layby::ops
