#include "cli/runtime/signals.hpp"

#include <array>
#include <climits>
#include <csignal>
#include <thread>

#include <semaphore.h>
#include <unistd.h>

namespace layby::cli {
namespace {

using SignalHandler = void (*)(int);

constexpr std::array termination_signals{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

/// Static storage, because a signal handler can run on any thread at any time.
std::array<char, PATH_MAX> path_to_unlink{};

// Child processes inherit a blocked mask and SIG_IGN, but not a handler.
void set_signal_handler(int signal, SignalHandler handler, unsigned flags) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(flags | SA_RESTART);
  sigaction(signal, &action, nullptr);
}

SignalHandler get_signal_handler(int signal) {
  struct sigaction action{};
  sigaction(signal, nullptr, &action);
  return action.sa_handler;
}

void unlink_and_terminate(int signal) {
  unlink(path_to_unlink.data());
  set_signal_handler(signal, SIG_DFL, 0);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, signal);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  std::raise(signal);
  // The default action does not terminate process 1 of a container.
  _exit(128 + signal);
}

}  // namespace

std::stop_token get_signal_stop_token() {
  static sem_t semaphore;
  static const std::stop_token token = [] {
    sem_init(&semaphore, 0, 0);
    for (const int signal : {SIGINT, SIGTERM}) {
      set_signal_handler(signal, [](int) { sem_post(&semaphore); }, SA_RESETHAND);
    }
    // Stop callbacks are not async-signal-safe, so a thread runs them.
    std::stop_source source;
    std::thread{[source]() mutable {
      while (sem_wait(&semaphore) != 0) continue;
      source.request_stop();
    }}.detach();
    return source.get_token();
  }();
  return token;
}

void ignore_sigpipe() {
  set_signal_handler(SIGPIPE, [](int) {}, 0);
}

void unlink_on_signal(const std::filesystem::path& path) {
  cancel_unlink_on_signal();
  // No file can be created at a longer path.
  if (path.native().size() >= path_to_unlink.size()) return;
  path_to_unlink.at(path.native().copy(path_to_unlink.data(), path_to_unlink.size())) = '\0';
  for (const int signal : termination_signals) {
    if (get_signal_handler(signal) == SIG_DFL) set_signal_handler(signal, unlink_and_terminate, 0);
  }
}

void cancel_unlink_on_signal() {
  for (const int signal : termination_signals) {
    if (get_signal_handler(signal) == unlink_and_terminate) set_signal_handler(signal, SIG_DFL, 0);
  }
}

}  // namespace layby::cli
