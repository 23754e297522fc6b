#pragma once

#include <filesystem>
#include <stop_token>

namespace layby::cli {

/// From the first call on, SIGINT and SIGTERM request a stop on the returned token instead of terminating the process.
/// A second delivery of the same signal terminates it.
std::stop_token get_signal_stop_token();

/// Makes a write to a closed pipe fail with EPIPE instead of terminating the process. Child processes are unaffected.
void ignore_sigpipe();

/// Unlinks `path` before SIGHUP, SIGINT, SIGQUIT or SIGTERM terminates the process. Replaces the path of an earlier
/// call. A signal that is ignored or has another handler is left as it is.
void unlink_on_signal(const std::filesystem::path& path);

/// Restores the dispositions that `unlink_on_signal` changed.
void cancel_unlink_on_signal();

}  // namespace layby::cli
