#pragma once

#include <optional>
#include <span>
#include <string>

#include "ops/alerts/options.hpp"
#include "ops/alerts/planner.hpp"
#include "ops/alerts/webhook.hpp"
#include "ops/context.hpp"

namespace layby::ops {

/// The destination of a replica's alerts. It outlives each leadership.
struct AlertChannel {
  AlertOptions options;
  /// The name of the ops context.
  std::string context;
  /// The base URL of links to the console.
  std::string console_url{};
  WebhookCounts counts{};
};

/// The alerts of one leadership. Its state is committed with the changes that caused it, and a message is sent only
/// once it is committed, so a successor sends the same one or none. For the leader's thread only.
class Alerter {
 public:
  /// Requires that `context.alerts` is set, and that the view has all commits of earlier leaders.
  explicit Alerter(const Context& context);

  /// Call it before each commit, and add the result to that commit.
  std::optional<Change> observe_changes(std::span<const Change> changes);

  /// Advances the delivery and plans the next message. Call it a few times a second, and commit afterwards.
  void tick();

 private:
  const Context& context_;
  AlertState committed_state_;
  AlertPlanner planner_;
  Webhook webhook_;
  Time next_plan_time_{};
};

}  // namespace layby::ops
