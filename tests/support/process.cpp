#include "support/process.hpp"

#include <csignal>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <system_error>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/socket.hpp"
#include "support/wait.hpp"

namespace layby::test {
namespace {

std::vector<char*> to_c_strings(const Strings& strings) {
  std::vector<char*> list;
  for (const std::string& string : strings) list.push_back(const_cast<char*>(string.c_str()));
  list.push_back(nullptr);
  return list;
}

Strings make_environment(const std::map<std::string, std::string>& added) {
  Strings variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string variable = *entry;
    if (!variable.starts_with("LAYBY_") && !added.contains(variable.substr(0, variable.find('=')))) {
      variables.push_back(variable);
    }
  }
  for (const auto& [name, value] : added) variables.emplace_back(name).append("=").append(value);
  return variables;
}

}  // namespace

Strings make_layby_command(const Strings& arguments, const Strings& extra_arguments) {
  Strings command{LAYBY_BINARY};
  command.insert(command.end(), arguments.begin(), arguments.end());
  command.insert(command.end(), extra_arguments.begin(), extra_arguments.end());
  return command;
}

// Files, not pipes: they never fill, and a grandchild that keeps them open blocks nobody.
Process::Process(const Strings& command, const ProcessOptions& options) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, files_.write("in", options.input).c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, files_.write("out", "").c_str(), O_WRONLY | O_APPEND, 0);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, files_.write("err", "").c_str(), O_WRONLY | O_APPEND, 0);

  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);

  const int error = posix_spawnp(&pid_, command.at(0).c_str(), &files, &attributes, to_c_strings(command).data(),
                                 to_c_strings(make_environment(options.environment)).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start " + command.front());
}

Process::~Process() {
  kill(-pid_, SIGKILL);
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Process::send_signal(int number) const { kill(pid_, number); }

std::string Process::read_stdout() const { return read_file(files_.path() / "out"); }
std::string Process::read_stderr() const { return read_file(files_.path() / "err"); }

// The destructor reaps the process, so that `pid_` cannot be reused before then.
std::optional<int> Process::get_exit_status() const {
  siginfo_t info{};
  waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOHANG | WNOWAIT);
  if (info.si_pid == 0) return std::nullopt;
  return info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
}

ProcessResult Process::wait(std::chrono::seconds timeout) const {
  if (!wait_until([this] { return !is_running(); }, timeout))
    throw std::runtime_error("the program did not end:\n" + read_stderr());
  return {.status = *get_exit_status(), .out = read_stdout(), .err = read_stderr()};
}

std::string read_file(const std::filesystem::path& file) {
  std::ostringstream text;
  text << std::ifstream{file, std::ios::binary}.rdbuf();
  return text.str();
}

// A connection that the listener's side closes first leaves the port in TIME_WAIT, where only a bind by number with
// SO_REUSEADDR, as servers do it, can have it.
int reserve_port() {
  const Listener listener;
  const core::Descriptor client = connect_loopback(listener.port());
  std::ignore = listener.accept();
  return listener.port();
}

}  // namespace layby::test
