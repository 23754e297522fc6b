#pragma once

#include <cstdint>

#include "layby/clock.hpp"

namespace layby::core {

/// Unix time in milliseconds, the unit of every stored format.
inline std::int64_t to_millis(Time time) { return time.time_since_epoch().count(); }

}  // namespace layby::core
