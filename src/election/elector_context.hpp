#pragma once

#include <atomic>

#include "core/auto_reset_event.hpp"
#include "core/logger.hpp"
#include "core/time.hpp"
#include "layby/campaign.hpp"

namespace layby::election {

/// The configuration of one Elector and the signals to its two threads. Every member is immutable or thread-safe.
struct ElectorContext {
  Broker broker;
  ElectorOptions options;
  core::Logger log;
  core::SteadyClock clock{};
  core::AutoResetEvent timer_event{};
  core::AutoResetEvent follower_event{};
  /// Set after a fence, which can mean that members disagree about the topic's id or partition count.
  std::atomic<bool> topic_check_requested{};
};

}  // namespace layby::election
