#pragma once

#include <map>
#include <optional>
#include <string>

#include "broker/kafka/topic_config.hpp"
#include "core/logger.hpp"
#include "core/mutex.hpp"

/// The topic properties that decide whether an acknowledged write survives the loss of a broker.
namespace layby::broker::kafka {

/// The weakest safe properties for a topic with `replica_count` replicas that still let one broker restart.
TopicConfig get_durable_config(int replica_count);

/// The durability properties of a new topic. A stricter min.insync.replicas in `broker_config` is kept if
/// `replica_count` can satisfy it.
TopicConfig get_durable_config(int replica_count, const TopicConfig& broker_config);

/// The properties that must change in `config`, with their safe values.
TopicConfig find_durability_corrections(const TopicConfig& config, int replica_count);

/// Whether a topic has a single replica although the cluster could hold more.
constexpr bool is_unreplicated(int replica_count, int broker_count) { return replica_count == 1 && broker_count > 1; }

class Admin;

/// Implements Backend::ensure_durable. Thread-safe.
class DurabilityEnforcer {
 public:
  std::optional<std::string> ensure_durable(Admin& admin, const core::Logger& log, const std::string& topic);

 private:
  /// Returns the lowest `replica_count` that was recorded for `topic`.
  int record_replica_count(const std::string& topic, int replica_count);

  core::Mutex mutex_;
  /// By topic.
  std::map<std::string, int> min_replica_counts_ LAYBY_GUARDED_BY(mutex_);
};

}  // namespace layby::broker::kafka
