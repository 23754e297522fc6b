#pragma once

#include <map>
#include <string>
#include <vector>

#include "layby/clock.hpp"
#include "subscription/ownership/heartbeat.hpp"
#include "subscription/ownership/shard_assignment.hpp"

namespace layby::subscription {

/// The names of the nodes that have each topic list.
using NodesByTopics = std::map<std::vector<std::string>, std::vector<std::string>>;

/// Tracks which nodes are alive and ready, by the local arrival time of their heartbeats. Not thread-safe.
class LivenessTable {
 public:
  explicit LivenessTable(Duration timeout) : timeout_(timeout) {}

  /// Returns whether this is the node's first heartbeat.
  bool record_heartbeat(const std::string& node, Heartbeat heartbeat, Time now);
  /// An owner without a heartbeat counts as ready for one timeout. Erases the expired nodes that own no shard.
  void record_owners(const Owners& owners, Time now);

  /// The ready nodes or, if there is none, the degraded ones.
  [[nodiscard]] std::vector<std::string> get_ready_nodes(Time now) const;
  /// Of the live nodes that have sent their topics.
  [[nodiscard]] NodesByTopics get_nodes_by_topics(Time now) const;
  [[nodiscard]] bool has_recent_heartbeat(const std::string& node, Time now) const;

 private:
  struct Node {
    Time last_seen_at;
    Heartbeat heartbeat{.ready = true};
    bool has_heartbeat = false;
  };

  Duration timeout_;
  std::map<std::string, Node> nodes_;
};

}  // namespace layby::subscription
