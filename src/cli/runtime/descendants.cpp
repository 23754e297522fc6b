#include "cli/runtime/descendants.hpp"

#include <chrono>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace layby::cli {
namespace {

std::multimap<pid_t, pid_t> read_process_tree() {
  std::multimap<pid_t, pid_t> children;
  for (const auto& entry : std::filesystem::directory_iterator{"/proc"}) {
    // The format is "pid (name) state parent ...", and the name can contain any character.
    std::string stat;
    std::getline(std::ifstream{entry.path() / "stat"}, stat, '\0');
    const auto name_end = stat.rfind(')');
    char state = 0;
    pid_t parent = 0;
    if (name_end != std::string::npos && std::istringstream{stat.substr(name_end + 1)} >> state >> parent) {
      // Skips symbolic links such as /proc/self.
      if (const pid_t pid = std::stoi(stat); entry.path().filename() == std::to_string(pid))
        children.emplace(parent, pid);
    }
  }
  return children;
}

/// Returns whether a child is still running.
bool reap_children() {
  pid_t reaped = 0;
  while ((reaped = waitpid(-1, nullptr, WNOHANG)) > 0) continue;
  return reaped == 0;
}

}  // namespace

void become_subreaper() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

void signal_descendants(int signal) {
  auto children = read_process_tree();
  for (std::vector<pid_t> parents{getpid()}; !parents.empty();) {
    if (const auto child = children.extract(parents.back())) {
      kill(child.mapped(), signal);
      parents.push_back(child.mapped());
    } else {
      parents.pop_back();
    }
  }
}

void kill_descendants() {
  // A descendant may fork before its signal arrives, so repeat until none remains.
  constexpr int max_fast_rounds = 200;
  for (int round = 0; reap_children(); ++round) {
    signal_descendants(SIGKILL);
    if (round == max_fast_rounds) {
      std::fputs(
          "layby: a process of the command survives SIGKILL, and may overlap a successor: does it run as another "
          "user?\n",
          stderr);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds{round < max_fast_rounds ? 1 : 500});
  }
}

}  // namespace layby::cli
