#pragma once

#include <functional>
#include <list>
#include <thread>

#include "broker/backend.hpp"
#include "broker/embedded/store.hpp"
#include "core/descriptor.hpp"
#include "core/mutex.hpp"

namespace layby::broker::embedded {

/// Notifies cursors when any process has written to their partitions. Thread-safe. Callbacks run on its thread, with
/// `mutex_` held.
class Watcher {
 public:
  struct Watch {
    TopicPartition partition;
    std::function<void()> on_change;
    Offset notified_end = -1;
  };
  using Handle = std::list<Watch>::iterator;

  explicit Watcher(Store& store);

  Handle add(const TopicPartition& partition, std::function<void()> on_change);
  /// On return the callback is not running and never will.
  void remove(Handle handle);

 private:
  void run(const std::stop_token& stop);
  void notify_changes();

  Store& store_;
  core::Descriptor events_;
  int file_watch_;
  core::Mutex mutex_;
  std::list<Watch> watches_ LAYBY_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace layby::broker::embedded
