#pragma once

#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "broker/backend.hpp"
#include "core/logger.hpp"
#include "core/mutex.hpp"

namespace layby::broker {

/// Calls Backend::ensure_durable on each of `topics`, and describes those that remain unsafe. Throws BrokerError.
std::optional<std::string> ensure_topics_durable(Backend& backend, std::span<const std::string> topics);

/// Calls `ensure_topics_durable` on its own thread, immediately and then periodically, and logs each change.
class DurabilityMonitor {
 public:
  using Listener = std::function<void(const std::optional<std::string>& problem)>;

  /// `on_change` is called on the monitor's thread.
  DurabilityMonitor(Backend& backend, std::vector<std::string> topics, core::Logger log, Listener on_change = {});

  /// The result of the latest check. Thread-safe.
  [[nodiscard]] std::optional<std::string> get_problem() const;

 private:
  void run(const std::stop_token& stop);
  void set_problem(const std::optional<std::string>& problem);

  Backend& backend_;
  std::vector<std::string> topics_;
  core::Logger log_;
  Listener on_change_;
  mutable core::Mutex mutex_;
  std::optional<std::string> problem_ LAYBY_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace layby::broker
