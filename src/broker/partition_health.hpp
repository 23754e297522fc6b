#pragma once

#include <map>
#include <optional>
#include <string>

#include "broker/backend.hpp"

namespace layby::broker {

/// For each partition that cannot be written to now, the reason, which completes "partition N ...".
using UnavailablePartitions = std::map<Partition, std::string>;

/// A backend in which one partition can be unavailable while others work.
class PartitionHealth {
 public:
  virtual ~PartitionHealth() = default;

  /// Makes one short metadata request, and returns none if that fails. Throws BrokerError if the topic lacks an
  /// in-sync replica and its settings cannot be read.
  virtual std::optional<UnavailablePartitions> find_unavailable_partitions(const std::string& topic) = 0;
};

/// Null unless `backend` is a PartitionHealth.
inline PartitionHealth* get_partition_health(Backend& backend) { return dynamic_cast<PartitionHealth*>(&backend); }

}  // namespace layby::broker
