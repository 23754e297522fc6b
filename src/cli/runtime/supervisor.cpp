#include "cli/runtime/supervisor.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <print>
#include <system_error>

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "cli/runtime/descendants.hpp"
#include "core/environment.hpp"
#include "core/text.hpp"
#include "layby/error.hpp"

namespace layby::cli {
namespace {

using std::chrono::steady_clock;

std::string format_errno(int error) { return std::generic_category().message(error); }

std::vector<char*> to_argv(std::vector<std::string>& strings) {
  std::vector<char*> array;
  array.reserve(strings.size() + 1);
  for (std::string& text : strings) array.push_back(text.data());
  array.push_back(nullptr);
  return array;
}

/// Returns 128 plus the signal number for a killed process, as a shell does.
int to_exit_status(int wait_status) {
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

/// Returns nothing once `elect` has closed the socket.
std::optional<Supervisor::ControlMessage> receive_message(int control_socket) {
  Supervisor::ControlMessage message;
  return recv(control_socket, &message, sizeof message, 0) == sizeof message ? std::optional{message} : std::nullopt;
}

// NOLINTBEGIN(concurrency-mt-unsafe): the supervisor has one thread.
[[noreturn]] void exec_command(char** command, const char* role, Term term, pid_t group) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // In the process group of `elect`, the command can use its terminal.
  setpgid(0, group);
  sigset_t empty_mask;
  sigemptyset(&empty_mask);
  std::signal(SIGPIPE, SIG_DFL);
  sigprocmask(SIG_SETMASK, &empty_mask, nullptr);
  setenv("LAYBY_ROLE", role, 1);
  setenv("LAYBY_TERM", std::to_string(term.value).c_str(), 1);
  execvp(*command, command);

  const int error = errno;
  std::println(stderr, "layby: cannot run {}: {}", core::escape_control_chars(*command), format_errno(error));
  _exit(error == ENOENT ? 127 : 126);
}
// NOLINTEND(concurrency-mt-unsafe)

/// Returns the exit status for `elect` when the command's remaining processes must be killed.
int supervise_command(pid_t command, Supervisor::ControlMessage message, int control_socket, int signal_descriptor) {
  std::optional<int> status;
  bool has_sent_sigterm = false;
  while (true) {
    int wait_status = 0;
    pid_t reaped_pid = 0;
    while ((reaped_pid = waitpid(-1, &wait_status, WNOHANG)) > 0) {
      if (reaped_pid == command) status = to_exit_status(wait_status);
    }
    // After SIGTERM, the children of a shell that exited immediately also get the grace period.
    if (status && (!has_sent_sigterm || reaped_pid < 0)) return *status;

    const auto remaining = std::chrono::ceil<Duration>(message.kill_at - steady_clock::now());
    std::array<pollfd, 2> events{{{control_socket, POLLIN, 0}, {signal_descriptor, POLLIN, 0}}};
    poll(events.data(), events.size(), static_cast<int>(std::max(remaining, Duration{}).count()));
    if (events[0].revents != 0) {
      const auto next_message = receive_message(control_socket);
      if (!next_message) return lost_leadership_status;
      message = *next_message;
      if (message.terminate && !std::exchange(has_sent_sigterm, true)) signal_descendants(SIGTERM);
    } else if (remaining <= Duration{}) {
      return has_sent_sigterm ? status.value_or(128 + SIGKILL) : lost_leadership_status;
    }
    for (signalfd_siginfo ignored{}; read(signal_descriptor, &ignored, sizeof ignored) > 0;) continue;
  }
}

}  // namespace

Supervisor::Supervisor(const Role& role, std::vector<std::string> command, std::function<void()> on_exit) {
  std::array<int, 2> sockets{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets.data()) != 0) {
    throw Error("cannot start the supervisor process elect-keeper: " + format_errno(errno));
  }
  control_socket_ = core::Descriptor{sockets[0]};
  const core::Descriptor child_socket{sockets[1]};
  fcntl(child_socket.get(), F_SETFD, 0);

  command.insert(command.begin(), {std::string{program_name}, std::to_string(child_socket.get()), role.str()});
  std::vector<std::string> variables = core::get_command_environment();

  become_subreaper();
  // With an inherited SIG_IGN, waitpid() would never return an exit status.
  std::signal(SIGCHLD, SIG_DFL);
  pid_t supervisor = 0;
  if (const int error = posix_spawn(&supervisor, "/proc/self/exe", nullptr, nullptr, to_argv(command).data(),
                                    to_argv(variables).data())) {
    throw Error("cannot start the supervisor process elect-keeper: " + format_errno(error));
  }
  wait_thread_ = std::jthread{[this, supervisor, on_exit = std::move(on_exit)] {
    int wait_status = 0;
    while (waitpid(supervisor, &wait_status, 0) < 0 && errno == EINTR) continue;
    // The descendants of a killed supervisor have been reparented to this process.
    if (WIFSIGNALED(wait_status)) kill_descendants();
    exit_status_ = to_exit_status(wait_status);
    on_exit();
  }};
}

void Supervisor::send_message(const ControlMessage& message) const {
  // `get_exit_status` reports a supervisor that has exited.
  ::send(control_socket_.get(), &message, sizeof message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

int Supervisor::main(std::span<char*> arguments) {
  const int control_socket = std::stoi(arguments[1]);
  fcntl(control_socket, F_SETFD, FD_CLOEXEC);
  prctl(PR_SET_NAME, arguments[0]);
  become_subreaper();

  // Blocks all signals, and leaves the process group of `elect` to avoid a SIGKILL sent to that group.
  sigset_t all_signals;
  sigfillset(&all_signals);
  pthread_sigmask(SIG_SETMASK, &all_signals, nullptr);
  const core::Descriptor signal_descriptor{signalfd(-1, &all_signals, SFD_CLOEXEC | SFD_NONBLOCK)};
  const pid_t group = getpgrp();
  setpgid(0, 0);

  const auto first_message = receive_message(control_socket);
  if (!first_message || first_message->kill_at <= steady_clock::now()) return lost_leadership_status;
  const pid_t command = fork();
  if (command == 0) exec_command(&arguments[3], arguments[2], first_message->term, group);
  if (command < 0) {
    std::println(stderr, "layby: cannot start the command: {}", format_errno(errno));
    return 126;
  }
  const int status = supervise_command(command, *first_message, control_socket, signal_descriptor.get());
  // Kills the command first, since scanning for descendants is slow on a loaded machine.
  if (waitpid(command, nullptr, WNOHANG) == 0) kill(command, SIGKILL);
  kill_descendants();
  return status;
}

}  // namespace layby::cli
