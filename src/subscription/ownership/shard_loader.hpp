#pragma once

#include <memory>
#include <optional>
#include <stop_token>

#include "subscription/group/group_mirror.hpp"
#include "subscription/node/context.hpp"

namespace layby::subscription {

/// Reads the ledger of `shard_id` and returns the shard for `tenure`, not yet attached to the dispatcher. Returns null
/// if `stop` is requested. `previous_term` is this node's last term in the shard, whose checkpoint no crash has left.
///
/// Throws IntegrityError if the ledger has been replaced, and FencedError if a later term has written it.
std::unique_ptr<Shard> load_shard(const SubscriptionContext& context, Partition shard_id, const Tenure& tenure,
                                  std::optional<Term> previous_term, GroupMirror& mirror, const std::stop_token& stop);

}  // namespace layby::subscription
