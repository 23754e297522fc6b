#pragma once

namespace layby::core {

/// A remote call that has timed out may still take effect. It is assumed to end within this multiple of its timeout.
inline constexpr int hard_timeout_factor = 10;

}  // namespace layby::core
