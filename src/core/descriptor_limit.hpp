#pragma once

#include <cstdint>
#include <optional>

/// The process's limit on open file descriptors, RLIMIT_NOFILE. Thread-safe.
namespace layby::core {

std::uint64_t get_descriptor_limit();

/// Raises the soft limit to the hard limit, and returns the resulting soft limit.
std::uint64_t raise_descriptor_limit();

/// The soft limit before `raise_descriptor_limit` changed it. None if it has not.
std::optional<std::uint64_t> get_original_descriptor_limit();

}  // namespace layby::core
