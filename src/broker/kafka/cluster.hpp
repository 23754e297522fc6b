#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <functional>
#include <string>
#include <string_view>

#include "broker/kafka/batch_limits.hpp"
#include "broker/kafka/kafka_error.hpp"
#include "broker/kafka/settings.hpp"
#include "broker/kafka/throttle_tracker.hpp"
#include "core/logger.hpp"
#include "core/mutex.hpp"

namespace layby::broker::kafka {

/// How long a request is retried on a cluster with one broker.
inline constexpr Duration base_timeout{10'000};

struct Endpoint {
  std::string host;
  int port = 0;

  bool operator==(const Endpoint&) const = default;
};

class Deadline {
 public:
  explicit Deadline(Duration timeout) : time_point_(std::chrono::steady_clock::now() + timeout) {}

  [[nodiscard]] std::chrono::steady_clock::time_point get_time_point() const { return time_point_; }
  [[nodiscard]] bool has_expired() const { return std::chrono::steady_clock::now() >= time_point_; }
  [[nodiscard]] Deadline limit_to(Duration timeout) const {
    return Deadline{std::min(Duration{get_remaining_ms()}, timeout)};
  }
  /// At least 1, since 0 and negative timeouts have special meanings in librdkafka.
  [[nodiscard]] int get_remaining_ms() const {
    const auto remaining = std::chrono::ceil<Duration>(time_point_ - std::chrono::steady_clock::now());
    return static_cast<int>(std::clamp<Duration::rep>(remaining.count(), 1, 3'600'000));
  }

 private:
  std::chrono::steady_clock::time_point time_point_;
};

/// The state that all clients of one backend share: the settings and the latest connection error. Thread-safe.
class Cluster {
 public:
  Cluster(const KafkaSettings& settings, LogSink log);

  [[nodiscard]] const Settings& get_settings() const { return settings_; }
  [[nodiscard]] const std::string& get_address() const { return address_; }
  [[nodiscard]] BatchLimits& get_batch_limits() { return batch_limits_; }
  [[nodiscard]] ThrottleTracker& get_throttle_tracker() { return throttle_tracker_; }
  [[nodiscard]] const core::Logger& get_logger() const { return log_; }

  void log_debug(std::string_view facility, const char* line) const;
  /// Stores `error` unless a more specific one is stored, and logs a warning at most every 30 s.
  void record_connection_error(const KafkaError& error);
  /// A disconnect is usually harmless, so it is stored only if no other error is.
  void record_disconnect(const char* reason);
  /// Clears the stored error.
  void record_success();
  void record_multiple_brokers() { has_multiple_brokers_ = true; }

  /// `base_timeout`, or twice that with several brokers, since by default Kafka takes 9 s to detect a dead one.
  [[nodiscard]] Duration get_call_timeout() const { return has_multiple_brokers_ ? 2 * base_timeout : base_timeout; }

  /// Throws if authentication has failed and has never succeeded, since a retry would fail too.
  void check_login(const OperationContext& context);

  /// Repeats `attempt` while its error is retriable, for up to `get_call_timeout()`. Throws on the final error.
  void retry(const OperationContext& context, const std::function<KafkaError(const Deadline&)>& attempt);

  [[nodiscard]] std::string format_error(const OperationContext& context, const KafkaError& error);
  /// Throws the BrokerError subclass that corresponds to `error`.
  [[noreturn]] void throw_error(const OperationContext& context, const KafkaError& error);

 private:
  KafkaError get_root_cause(const KafkaError& error);

  Settings settings_;
  std::string address_;
  core::Logger log_;
  BatchLimits batch_limits_;
  ThrottleTracker throttle_tracker_;
  std::atomic<bool> has_multiple_brokers_ = false;
  core::Mutex mutex_;
  KafkaError connection_error_ LAYBY_GUARDED_BY(mutex_);
  bool has_connected_ LAYBY_GUARDED_BY(mutex_) = false;
  Deadline next_warning_time_ LAYBY_GUARDED_BY(mutex_){Duration{}};
};

}  // namespace layby::broker::kafka
