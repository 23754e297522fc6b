#include "subscription/ownership/liveness_table.hpp"

#include <algorithm>
#include <utility>

namespace layby::subscription {

bool LivenessTable::record_heartbeat(const std::string& node, Heartbeat heartbeat, Time now) {
  return !std::exchange(nodes_[node],
                        Node{.last_seen_at = now, .heartbeat = std::move(heartbeat), .has_heartbeat = true})
              .has_heartbeat;
}

void LivenessTable::record_owners(const Owners& owners, Time now) {
  for (const auto& owner : owners) {
    if (owner) nodes_.try_emplace(*owner, Node{.last_seen_at = now});
  }
  std::erase_if(nodes_, [&](const auto& node) {
    return now - node.second.last_seen_at >= timeout_ && std::ranges::count(owners, node.first) == 0;
  });
}

std::vector<std::string> LivenessTable::get_ready_nodes(Time now) const {
  std::vector<std::string> ready;
  std::vector<std::string> degraded;
  for (const auto& [name, node] : nodes_) {
    if (now - node.last_seen_at >= timeout_) continue;
    if (node.heartbeat.ready) ready.push_back(name);
    if (node.heartbeat.degraded) degraded.push_back(name);
  }
  return ready.empty() ? degraded : ready;
}

NodesByTopics LivenessTable::get_nodes_by_topics(Time now) const {
  NodesByTopics nodes_by_topics;
  for (const auto& [name, node] : nodes_) {
    const std::vector<std::string>& topics = node.heartbeat.topics;
    if (!topics.empty() && now - node.last_seen_at < timeout_) nodes_by_topics[topics].push_back(name);
  }
  return nodes_by_topics;
}

bool LivenessTable::has_recent_heartbeat(const std::string& node, Time now) const {
  const auto entry = nodes_.find(node);
  return entry != nodes_.end() && entry->second.has_heartbeat && now - entry->second.last_seen_at < timeout_;
}

}  // namespace layby::subscription
