#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "broker/backend.hpp"
#include "broker/partition_health.hpp"
#include "layby/verdict.hpp"

namespace layby::subscription {

/// What the broker reported of a topic to which a handler emits.
struct OutputTopic {
  /// False if the broker did not respond. Every record then passes.
  bool known = false;
  /// Set if the topic takes no record at all from this user.
  std::optional<Verdict> failure{};
  int partition_count = 0;
  broker::TopicSettings settings{};
  std::chrono::steady_clock::time_point fetched_at{};
  broker::UnavailablePartitions unavailable_partitions{};
  /// When `unavailable_partitions` was last requested. None if they are not tracked.
  std::optional<std::chrono::steady_clock::time_point> health_checked_at{};

  /// Returns the verdict of a call that emits `record`, or none if nothing shows that the topic refuses it.
  [[nodiscard]] std::optional<Verdict> find_failure(const Record& record) const;
  /// Returns the verdict of a call that emits `record`, or none if its partition cannot be an unavailable one.
  [[nodiscard]] std::optional<Verdict> find_unavailability(const Record& record) const;
};

/// Blocks on broker requests. Requires that `name` is a valid topic name.
OutputTopic fetch_output_topic(broker::Backend& backend, const std::string& name);

/// Returns `topic` with its current unavailable partitions, or its previous ones if the broker does not respond.
OutputTopic check_partition_health(broker::Backend& backend, const std::string& name, OutputTopic topic);

/// The verdict of a call whose output is refused for `reason`.
Verdict reject_output(const std::string& reason);

}  // namespace layby::subscription
