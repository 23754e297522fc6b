#pragma once

#include <atomic>
#include <cstdint>
#include <stop_token>
#include <thread>

#include "core/auto_reset_event.hpp"
#include "subscription/node/context.hpp"

namespace layby::subscription {

/// Polls `Subscription::ready` on its own thread. Thread-safe.
class ReadinessProbe {
 public:
  /// `changed` is notified after each change of the result.
  ReadinessProbe(const SubscriptionContext& context, core::AutoResetEvent& changed);

  /// Both are false until the first check has returned.
  [[nodiscard]] bool is_ready() const { return state_ == State::ready; }
  [[nodiscard]] bool is_failing() const { return state_ == State::failing; }

  /// While the check fails, marks `summary` as in an outage, unless its breaker has already named a cause.
  void add_outage(ShardSummary& summary) const;

 private:
  enum class State : std::uint8_t { unknown, ready, failing };

  void check_handler();

  const SubscriptionContext& context_;
  core::AutoResetEvent& changed_;
  std::atomic<State> state_;
  std::jthread thread_;
};

}  // namespace layby::subscription
