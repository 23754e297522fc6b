#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "layby/clock.hpp"

namespace layby::handlers {

struct ShellCall {
  /// The arguments of /bin/sh.
  std::vector<const char*> arguments{};
  /// All of the environment, as NAME=value.
  std::vector<const char*> environment{};
  std::string_view input{};
  Duration timeout{};
  /// The call is cancelled once this descriptor can be read.
  int cancel_descriptor = -1;
};

struct ShellResult {
  enum class Termination { exited, signalled, timed_out, cancelled };

  Termination termination = Termination::exited;
  /// The exit status or the signal.
  int code = 0;
  /// The end of standard error.
  std::string error_output{};

  [[nodiscard]] bool succeeded() const { return termination == Termination::exited && code == 0; }
};

/// Runs the shell in a process group of its own, with this process's standard output, and waits for it. The group is
/// killed unless the shell succeeds, and also if this process dies. Throws std::system_error if it cannot be run.
ShellResult run_shell(ShellCall call);

}  // namespace layby::handlers
