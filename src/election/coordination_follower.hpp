#pragma once

#include <map>
#include <memory>
#include <span>

#include "election/coordination_cache.hpp"
#include "election/driver.hpp"

namespace layby::election {

/// Owns an Elector's CoordinationCache and delivers its records to the drivers. Only the follower thread uses it.
class CoordinationFollower {
 public:
  explicit CoordinationFollower(ElectorContext& context);

  /// Delivers newly arrived records to `drivers`, and the role's history to a driver that is new. Returns false if
  /// nothing was read. Throws BrokerError; it stays usable unless that is a RefusedError.
  bool poll(std::span<const std::shared_ptr<ElectionDriver>> drivers);

  /// Requests the topic's metadata: true if the topic was recreated or has gained partitions.
  [[nodiscard]] bool has_topic_changed() const { return cache_.has_topic_changed(); }

 private:
  struct Attachment {
    Partition partition = 0;
    /// The driver has caught up once the cache reaches this offset.
    Offset catch_up_offset = 0;
    Offset delivered_position = -1;
  };

  /// Returns true if any driver was new.
  bool attach_drivers(std::span<const std::shared_ptr<ElectionDriver>> drivers);

  core::AutoResetEvent& event_;
  CoordinationCache cache_;
  std::map<std::shared_ptr<ElectionDriver>, Attachment> attachments_;
  bool poll_deferred_ = false;
};

}  // namespace layby::election
