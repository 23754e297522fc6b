#pragma once

#include <map>
#include <string>

#include "broker/backend.hpp"
#include "layby/clock.hpp"
#include "ops/leader/route.hpp"

namespace layby::ops {

/// Maps the id of each action whose commit the broker refused to the error. It outlives a leadership, so that the next
/// one refuses these actions instead of failing again.
using RefusedCommits = std::map<std::string, std::string>;

/// Finds out whether a command can be written, since a record for a missing or denied topic would fail every attempt at
/// its transaction. It owns a cache of the broker's responses. Only the leader's thread calls it.
class CommandRouter {
 public:
  CommandRouter(broker::Backend& backend, const Clock& clock, RefusedCommits& refused_commits)
      : backend_(backend), clock_(clock), refused_commits_(refused_commits) {}

  /// Throws BrokerError for a retriable error.
  Route get_route(const Action& action);
  /// Call it at each commit.
  void clear_routes() { routes_.clear(); }

 private:
  /// Throws RefusedError.
  void check_writable(const std::string& topic);

  broker::Backend& backend_;
  const Clock& clock_;
  RefusedCommits& refused_commits_;
  std::map<SubscriptionId, Route> routes_;
  /// By topic: when its last successful ACL check expires.
  std::map<std::string, Time> writable_until_;
};

}  // namespace layby::ops
