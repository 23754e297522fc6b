#pragma once

#include <string>
#include <vector>

#include "layby/record.hpp"

namespace layby::subscription {

/// The status that a node periodically sends to the other nodes of its subscription.
struct Heartbeat {
  bool ready = false;
  /// True if only a local failure keeps the node from being ready. It then takes shards only while no node is ready.
  bool degraded = false;
  /// The node's source topics, sorted. Empty if its release does not send them.
  std::vector<std::string> topics{};

  bool operator==(const Heartbeat&) const = default;
};

/// Sets the value and the extension header of `record`.
void write_heartbeat(const Heartbeat& heartbeat, Record& record);

/// A tombstone reads as a default Heartbeat. Throws FormatError.
Heartbeat parse_heartbeat(const RecordView& record);

}  // namespace layby::subscription
