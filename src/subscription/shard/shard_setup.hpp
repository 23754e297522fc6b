#pragma once

#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>

#include "layby/clock.hpp"
#include "layby/names.hpp"
#include "layby/subscription.hpp"
#include "subscription/shard/handler_history.hpp"
#include "subscription/shard/limits.hpp"
#include "subscription/shard/process_crash_detector.hpp"

namespace layby::subscription {

/// The inputs of a Shard that are constant during one term.
struct ShardSetup {
  SubscriptionId id;
  Subscription options;
  Partition shard = 0;
  Term term;
  /// Signalled when leadership is lost. Another node may then be calling the shard's keys.
  std::stop_token leadership_lost{};
  const Clock* clock = nullptr;
  SuspectLock* suspect_lock = nullptr;
  std::uint64_t seed = 0;
  Limits limits{};
  Names names{};
  std::string ops_context{};
  std::shared_ptr<HandlerHistory> handler_history = std::make_shared<HandlerHistory>();
};

}  // namespace layby::subscription
