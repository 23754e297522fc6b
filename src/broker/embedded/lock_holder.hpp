#pragma once

#include <filesystem>
#include <optional>

#include <sys/types.h>

namespace layby::broker::embedded {

/// The process that holds the write lock of the SQLite file `database_file`. None if there is none in this PID
/// namespace.
std::optional<pid_t> find_write_lock_holder(const std::filesystem::path& database_file);

}  // namespace layby::broker::embedded
