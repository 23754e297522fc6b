#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "core/mutex.hpp"
#include "election/coordination_cache.hpp"
#include "layby/coordination_transport.hpp"

namespace layby::election {

/// A CoordinationTransport over a broker::Backend. Thread-safe. It has no thread: callers of `read` and `wait` poll the
/// cache. Lock order: `cache_mutex_`, then `notification_mutex_` or `writers_mutex_`.
class BrokerTransport final : public CoordinationTransport {
 public:
  explicit BrokerTransport(Broker broker) : broker_(std::move(broker)) {}

  /// Every role that has a member or a lease.
  std::vector<Role> list_roles();

  [[nodiscard]] std::string topic() const override { return broker_.names().coordination_topic; }
  Partition get_partition(const Role& role) override;
  ReadResult read(const Role& role, const std::stop_token& stop) override;
  void wait(const Role& role, Offset end, Duration timeout, const std::stop_token& stop) override;
  void append(const Record& record) override;
  FencingToken acquire_epoch(const Role& role, Duration transaction_timeout, const std::stop_token& stop) override;
  std::vector<Offset> commit(const Role& role, FencingToken token, std::span<const Record> records) override;
  void release(const Role& role, FencingToken token) noexcept override;
  std::optional<RoleEpoch> describe(const Role& role) override;
  void close() override;

 private:
  using Condition = std::function<bool(const CoordinationCache&)>;

  struct Writer {
    core::Mutex mutex;
    std::unique_ptr<broker::FencedWriter> fenced_writer LAYBY_POINTEE_GUARDED_BY(mutex);
  };

  /// Throws once closed.
  broker::Backend& get_backend();
  /// Null if the topic is missing and `create` is false.
  std::shared_ptr<CoordinationCache> get_cache(bool create) LAYBY_REQUIRES(cache_mutex_);
  void catch_up(core::Lock& lock, CoordinationCache& cache, Partition partition, const std::stop_token& stop)
      LAYBY_REQUIRES(cache_mutex_);
  /// Returns false after `timeout` or a stop request. Releases `lock` while it waits.
  bool poll_until(core::Lock& lock, CoordinationCache& cache, const Condition& condition, Duration timeout,
                  const std::stop_token& stop) LAYBY_REQUIRES(cache_mutex_);
  void notify_waiters();
  std::uint64_t get_notification_count();

  Broker broker_;
  std::atomic<bool> closed_ = false;
  /// Set after a fence, which can mean that members disagree about the topic's id or partition count.
  std::atomic<bool> topic_check_requested_ = false;

  core::Mutex notification_mutex_;
  std::condition_variable_any notified_;
  std::uint64_t notification_count_ LAYBY_GUARDED_BY(notification_mutex_) = 0;

  core::Mutex cache_mutex_;
  std::shared_ptr<CoordinationCache> cache_ LAYBY_GUARDED_BY(cache_mutex_);

  core::Mutex writers_mutex_;
  std::map<std::pair<Role, FencingToken>, std::shared_ptr<Writer>> writers_ LAYBY_GUARDED_BY(writers_mutex_);
};

}  // namespace layby::election
