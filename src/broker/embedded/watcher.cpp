#include "broker/embedded/watcher.hpp"

#include <array>
#include <cerrno>
#include <format>
#include <system_error>
#include <utility>

#include <poll.h>
#include <sys/inotify.h>

#include "broker/embedded/log.hpp"

namespace layby::broker::embedded {

// Writers touch the file after a commit. IN_MODIFY is unusable, since it fires before the commit is visible.
Watcher::Watcher(Store& store)
    : store_(store),
      events_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)),
      file_watch_(events_.get() < 0 ? -1 : inotify_add_watch(events_.get(), store.get_path().c_str(), IN_ATTRIB)) {
  if (file_watch_ < 0) {
    throw BrokerError(std::format("cannot watch the data file: {}; raise the fs.inotify limits with sysctl",
                                  std::generic_category().message(errno)));
  }
  thread_ = std::jthread{[this](const std::stop_token& stop) { run(stop); }};
}

Watcher::Handle Watcher::add(const TopicPartition& partition, std::function<void()> on_change) {
  const core::Lock lock{mutex_};
  return watches_.insert(watches_.end(), {.partition = partition, .on_change = std::move(on_change)});
}

void Watcher::remove(Handle handle) {
  const core::Lock lock{mutex_};
  watches_.erase(handle);
}

void Watcher::run(const std::stop_token& stop) {
  // Covers a writer that died between its commit and its touch.
  constexpr int poll_timeout_ms = 1000;
  // Removing the watch is itself an event, which ends the poll.
  const std::stop_callback interrupt{stop, [this] { inotify_rm_watch(events_.get(), file_watch_); }};
  std::array<char, 4096> ignored{};
  while (!stop.stop_requested()) {
    pollfd events{.fd = events_.get(), .events = POLLIN};
    poll(&events, 1, poll_timeout_ms);
    std::ignore = ::read(events_.get(), ignored.data(), ignored.size());
    notify_changes();
  }
}

void Watcher::notify_changes() {
  constexpr Offset deleted_partition_end = -2;
  const core::Lock lock{mutex_};
  if (watches_.empty()) return;
  try {
    store_.read([this](Database& database) LAYBY_REQUIRES(mutex_) {
      for (Watch& watch : watches_) {
        const auto row = find_partition_row(database, watch.partition);
        const Offset end = row ? row->bounds.end : deleted_partition_end;
        if (std::exchange(watch.notified_end, end) != end) watch.on_change();
      }
    });
  } catch (const Error&) {
    // Each cursor's next poll gets the same error, and throws it to its caller.
    for (const Watch& watch : watches_) watch.on_change();
  }
}

}  // namespace layby::broker::embedded
