#include "handlers/shell.hpp"

#include <algorithm>
#include <climits>
#include <csignal>

#include <boost/scope/scope_exit.hpp>
#include <poll.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "handlers/detail.hpp"
#include "handlers/system_calls.hpp"

namespace layby::handlers {
namespace {

using Termination = ShellResult::Termination;

void check_spawn_result(int error) {
  if (error != 0) throw std::system_error(error, std::generic_category(), "/bin/sh");
}

// posix_spawn, unlike fork, costs the same however much memory the ledger takes.
pid_t spawn_shell(ShellCall& call, int input, int error_output) {
  posix_spawn_file_actions_t file_actions;
  posix_spawn_file_actions_init(&file_actions);
  const boost::scope::scope_exit destroy_file_actions{[&] { posix_spawn_file_actions_destroy(&file_actions); }};
  check_spawn_result(posix_spawn_file_actions_adddup2(&file_actions, input, STDIN_FILENO));
  check_spawn_result(posix_spawn_file_actions_adddup2(&file_actions, error_output, STDERR_FILENO));
  check_spawn_result(posix_spawn_file_actions_addclosefrom_np(&file_actions, STDERR_FILENO + 1));

  // A separate process group does not receive the terminal's SIGINT, and can be killed as a whole.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  const boost::scope::scope_exit destroy_attributes{[&] { posix_spawnattr_destroy(&attributes); }};
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);

  call.arguments.insert(call.arguments.begin(), "sh");
  call.arguments.push_back(nullptr);
  call.environment.push_back(nullptr);
  pid_t pid = 0;
  check_spawn_result(posix_spawn(&pid, "/bin/sh", &file_actions, &attributes,
                                 const_cast<char* const*>(call.arguments.data()),
                                 const_cast<char* const*>(call.environment.data())));
  return pid;
}

/// Makes the kernel kill a process group when this process dies, even by SIGKILL, so that an orphan cannot overlap the
/// next owner's call for the same key. Whichever end of the pipe closes first signals the other end's owner.
class ParentDeathPipe {
 public:
  ParentDeathPipe() {
    set_on_both_ends(F_SETSIG, SIGKILL);
    set_on_both_ends(F_SETFL, O_ASYNC);
  }

  void attach_group(pid_t group) const { set_on_both_ends(F_SETOWN, -group); }
  void detach_group() const { set_on_both_ends(F_SETOWN, 0); }

 private:
  void set_on_both_ends(int command, int value) const {
    fcntl(pipe_.read.get(), command, value);
    fcntl(pipe_.write.get(), command, value);
  }

  Pipe pipe_ = make_pipe();
};

/// A shell and its process group.
class ChildProcess {
 public:
  ChildProcess(ShellCall& call, int input, int error_output) : pid_(spawn_shell(call, input, error_output)) {
    parent_death_pipe_.attach_group(pid_);
  }
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;

  // Until the shell is reaped, no other group can have its id.
  ~ChildProcess() {
    keeps_group_ ? parent_death_pipe_.detach_group() : kill_group();
    while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) continue;
  }

  /// Readable once the shell has ended.
  [[nodiscard]] Descriptor open_pidfd() const {
    return Descriptor{check_syscall(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)), "pidfd_open")};
  }

  void read_termination(ShellResult& result) {
    siginfo_t info{};
    check_syscall(waitid(P_PID, pid_, &info, WEXITED | WNOWAIT), "waitid");
    result.termination = info.si_code == CLD_EXITED ? Termination::exited : Termination::signalled;
    result.code = info.si_status;
    keeps_group_ = result.succeeded();
  }

 private:
  void kill_group() const {
    kill(-pid_, SIGKILL);
    kill(pid_, SIGKILL);  // It may have moved to another group.
  }

  ParentDeathPipe parent_death_pipe_;
  pid_t pid_;
  bool keeps_group_ = false;
};

/// Appends the bytes that are available in `pipe` to `tail`, and truncates that to its last bytes.
void read_tail(int pipe, std::string& tail) {
  int available_bytes = 0;
  check_syscall(ioctl(pipe, FIONREAD, &available_bytes), "ioctl");
  std::string bytes(available_bytes, '\0');
  bytes.resize(check_syscall(read(pipe, bytes.data(), bytes.size()), "read"));
  tail += bytes;
  // An invalid byte becomes three bytes of UTF-8, and the tail must still fit in `max_detail_bytes`.
  tail.erase(0, tail.size() - std::min(tail.size(), max_detail_bytes / 3));
}

}  // namespace

ShellResult run_shell(ShellCall call) {
  const auto deadline = std::chrono::steady_clock::now() + call.timeout;
  // Both ends stay open here: the shell's exit ends the call, not the end of a pipe that its children may hold.
  const Pipe error_output = make_pipe();
  // A file, unlike a pipe, cannot block the writer or look complete when the writer died halfway.
  ChildProcess child{call, create_memory_file(call.input).get(), error_output.write.get()};
  const Descriptor pidfd = child.open_pidfd();

  ShellResult result{.termination = Termination::timed_out};
  std::array<pollfd, 3> events{
      {{pidfd.get(), POLLIN}, {error_output.read.get(), POLLIN}, {call.cancel_descriptor, POLLIN}}};
  for (bool is_past_deadline = false; result.termination == Termination::timed_out && !is_past_deadline;) {
    const auto remaining_ms = std::chrono::ceil<Duration>(deadline - std::chrono::steady_clock::now()).count();
    const int ready_count =
        poll(events.data(), events.size(), static_cast<int>(std::clamp<Duration::rep>(remaining_ms, 0, INT_MAX)));
    if (ready_count < 0 && errno == EINTR) continue;
    check_syscall(ready_count, "poll");
    is_past_deadline = remaining_ms <= 0;
    if (events[1].revents != 0) read_tail(error_output.read.get(), result.error_output);
    if (events[2].revents != 0) result.termination = Termination::cancelled;
    if (events[0].revents != 0) child.read_termination(result);
  }
  return result;
}

}  // namespace layby::handlers
