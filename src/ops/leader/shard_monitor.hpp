#pragma once

#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ops/model/model.hpp"

namespace layby::ops {

/// Determines, by the leader's clock, which shards are stopped or unresponsive, and which ledgers need an audit. It
/// owns the heartbeat state of each shard. Only the leader's thread calls it.
class ShardMonitor {
 public:
  struct Findings {
    /// Newly unresponsive shards, each with the time of its last heartbeat.
    std::vector<std::pair<ShardId, Time>> unresponsive{};
    std::vector<ShardId> audits{};
    /// Their owner stopped cleanly, and no other node has taken over.
    std::vector<ShardId> stopped{};
  };

  /// `digest_matches` is whether the summary's digest equals that of the shard's open entries in the view.
  void record_heartbeat(const ShardId& shard, bool digest_matches, Time now);

  /// `shards` are all active shards, sorted by id. `lease_expiries` has the expiry time of each lease that has no
  /// successor.
  Findings check_shards(std::span<const Shard> shards, Time now, const std::map<ShardId, Time>& lease_expiries = {});

 private:
  struct HeartbeatState {
    /// The time of the last heartbeat, or else of the first check that included the shard.
    Time updated_at{};
    bool has_heartbeat = false;
    bool is_retired = false;
    int mismatch_count = 0;
    std::optional<Time> audited_at{};
  };

  std::map<ShardId, HeartbeatState> states_;
};

}  // namespace layby::ops
