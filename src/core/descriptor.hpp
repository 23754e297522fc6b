#pragma once

#include <boost/scope/unique_fd.hpp>
#include <unistd.h>

namespace layby::core {

/// Owns a file descriptor. `get()` is negative if there is none.
using Descriptor = boost::scope::unique_fd;

}  // namespace layby::core
