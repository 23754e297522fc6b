#pragma once

#include <set>
#include <string>
#include <utility>

#include "broker/backend.hpp"
#include "layby/ledger.hpp"

namespace layby::subscription {

/// Whether a subscription stored `offset`, other than as the final offset of its retirement.
bool is_mirrored_offset(const broker::GroupOffset& offset);

/// Refuses a consumer group that mirrors another subscription. Such a group has no members, and its offsets are
/// constant on an idle topic, so only their writer shows that it is in use. For one thread at a time.
class GroupOwnerCheck {
 public:
  /// `own_uuid` is that of the subscription's manifest, or empty if it has none yet.
  GroupOwnerCheck(broker::Backend& backend, SubscriptionId id, std::string group, std::string own_uuid = {})
      : backend_(backend), id_(std::move(id)), group_(std::move(group)), accepted_uuids_{std::move(own_uuid)} {}

  /// Throws ConfigError if a writer of `offsets` is another subscription that may be running or holds records.
  void check_writers(const broker::GroupOffsets& offsets);

 private:
  void check_writer(const std::string& uuid);

  broker::Backend& backend_;
  SubscriptionId id_;
  std::string group_;
  /// The subscription's own UUID, and those of subscriptions that have released the group or are deleted.
  std::set<std::string> accepted_uuids_;
};

}  // namespace layby::subscription
