#pragma once

#include <future>
#include <memory>
#include <thread>
#include <vector>

#include "core/mutex.hpp"
#include "election/driver.hpp"

namespace layby::election {

/// Owns the threads of an Elector. The follower thread reads the coordination topic for all campaigns. The timer thread
/// never waits for the broker, so a lease expires on time even if every request hangs. Each campaign has one more
/// thread for its requests. Thread-safe; `mutex_` is not held while a driver's lock is taken.
class ElectorRuntime {
 public:
  ElectorRuntime(const Broker& broker, ElectorOptions options);
  ElectorRuntime(const ElectorRuntime&) = delete;
  ElectorRuntime& operator=(const ElectorRuntime&) = delete;
  /// Closes every driver and waits for it to finish.
  ~ElectorRuntime();

  [[nodiscard]] const MemberId& member() const { return context_->options.member; }
  std::shared_ptr<ElectionDriver> start_driver(const Role& role);

 private:
  struct DriverThread {
    std::shared_ptr<ElectionDriver> driver;
    std::shared_future<void> finished;
  };

  /// Also discards the drivers that have finished.
  std::vector<std::shared_ptr<ElectionDriver>> list_running_drivers();
  void run_follower(const std::stop_token& stop);
  void run_timer(const std::stop_token& stop);

  std::shared_ptr<ElectorContext> context_;
  core::Mutex mutex_;
  std::vector<DriverThread> driver_threads_ LAYBY_GUARDED_BY(mutex_);
  std::jthread follower_thread_;
  std::jthread timer_thread_;
};

}  // namespace layby::election
