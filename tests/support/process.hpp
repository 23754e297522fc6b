#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <sys/types.h>

#include "support/temp_directory.hpp"

namespace layby::test {

using Strings = std::vector<std::string>;

/// The layby binary with these arguments, then `extra_arguments`, such as a fixture's get_broker_flags().
Strings make_layby_command(const Strings& arguments, const Strings& extra_arguments = {});

struct ProcessOptions {
  /// All of standard input.
  std::string input{};
  /// Added to this process's own, from which LAYBY_* variables are left out.
  std::map<std::string, std::string> environment{};
};

struct ProcessResult {
  /// The exit status, or 128 plus the signal that ended it.
  int status = -1;
  std::string out;
  std::string err;
};

/// A running program in a process group of its own, which is killed and reaped with this object.
class Process {
 public:
  /// `command[0]` is looked up in PATH. Throws if it cannot start.
  explicit Process(const Strings& command, const ProcessOptions& options = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] pid_t pid() const { return pid_; }
  /// To the program alone, not its children.
  void send_signal(int number) const;
  [[nodiscard]] bool is_running() const { return !get_exit_status(); }

  /// What it has written so far.
  [[nodiscard]] std::string read_stdout() const;
  [[nodiscard]] std::string read_stderr() const;

  /// Throws, with the program's standard error, if it is still running after `timeout`.
  [[nodiscard]] ProcessResult wait(std::chrono::seconds timeout = std::chrono::seconds{120}) const;

 private:
  [[nodiscard]] std::optional<int> get_exit_status() const;

  TempDirectory files_;
  pid_t pid_ = -1;
};

/// Runs a program to its end.
inline ProcessResult run_process(const Strings& command, const ProcessOptions& options = {}) {
  return Process{command, options}.wait();
}

std::string read_file(const std::filesystem::path& file);

/// A loopback port that nothing listens on, and that the kernel assigns to no other socket for the next minute.
int reserve_port();

}  // namespace layby::test
