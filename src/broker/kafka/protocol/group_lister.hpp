#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "broker/kafka/admin.hpp"
#include "broker/kafka/protocol/session.hpp"
#include "core/mutex.hpp"

namespace layby::broker::kafka {

/// Finds Streams-protocol and share groups, which librdkafka describes as if they did not exist. It keeps its
/// connection, since a node polls every second. Thread-safe.
class GroupLister {
 public:
  GroupLister(std::shared_ptr<Cluster> cluster, Admin& admin) : cluster_(std::move(cluster)), admin_(admin) {}

  /// Whether `group` is of one of those types and has members. None if Session does not support the login.
  std::optional<bool> has_members(const std::string& group);

 private:
  /// Throws KafkaException.
  bool query_coordinator(const std::string& group, const Deadline& deadline) LAYBY_REQUIRES(mutex_);
  void connect(const Endpoint& endpoint, const Deadline& deadline) LAYBY_REQUIRES(mutex_);

  std::shared_ptr<Cluster> cluster_;
  Admin& admin_;
  core::Mutex mutex_;
  std::optional<Session> session_ LAYBY_GUARDED_BY(mutex_);
  Endpoint endpoint_ LAYBY_GUARDED_BY(mutex_);
  bool is_listing_supported_ LAYBY_GUARDED_BY(mutex_) = false;
  bool is_login_supported_ LAYBY_GUARDED_BY(mutex_) = true;
  std::size_t next_broker_index_ LAYBY_GUARDED_BY(mutex_) = 0;
};

}  // namespace layby::broker::kafka
