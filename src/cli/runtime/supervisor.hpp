#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "core/descriptor.hpp"
#include "layby/record.hpp"
#include "layby/role.hpp"

namespace layby::cli {

/// The exit status of `elect` if leadership ended before the command did.
inline constexpr int lost_leadership_status = 75;

/// A child process of `elect` that runs its command. It kills the command and all descendants at their deadline or when
/// `elect` dies, which `elect` cannot do once it is killed or stopped.
///
/// The object is for one thread. Its own thread waits for the process, and shares only the atomic exit status.
class Supervisor {
 public:
  /// The supervisor is this executable with this argv[0], so that killing layby by name does not kill it.
  static constexpr std::string_view program_name = "elect-keeper";

  /// The first message starts the command.
  struct ControlMessage {
    Term term;
    std::chrono::steady_clock::time_point kill_at;
    /// Sends SIGTERM to the command's processes, once.
    bool terminate = false;
  };

  /// Starts the supervisor, but not the command. `on_exit` is called from another thread.
  Supervisor(const Role& role, std::vector<std::string> command, std::function<void()> on_exit);
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  /// Kills the command's remaining processes, and waits for them.
  ~Supervisor() = default;

  void send_message(const ControlMessage& message) const;

  /// Set once every process of the command has ended.
  [[nodiscard]] std::optional<int> get_exit_status() const { return exit_status_; }

  /// The entry point of the supervisor process.
  static int main(std::span<char*> arguments);

 private:
  std::atomic<std::optional<int>> exit_status_;
  std::jthread wait_thread_;
  /// Closed before `wait_thread_` is joined, which makes the supervisor exit.
  core::Descriptor control_socket_;
};

}  // namespace layby::cli
