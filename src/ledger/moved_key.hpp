#pragma once

#include <string_view>

#include "layby/ledger.hpp"

namespace layby::ledger {

/// Starts the reason of an entry that waits for another shard after a repartitioning. That shard's number follows.
inline constexpr std::string_view moved_key_reason =
    "the topic's partitions changed: waiting for this key's earlier records in shard ";

/// Whether the entry's records are delivered in order with those of its key in another shard.
inline bool is_moved_key(const ParkedView& view) {
  return view.status == Status::draining && view.reason.starts_with(moved_key_reason);
}

}  // namespace layby::ledger
