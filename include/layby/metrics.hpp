#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "layby/ledger.hpp"

namespace layby {

/// A histogram of durations.
struct LatencyHistogram {
  /// In seconds.
  static constexpr std::array bounds{0.0001, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1,
                                     0.25,   0.5,   1.0,    2.5,   5.0,  10.0,  30.0};

  /// `counts[i]` is the number of durations in (`bounds[i - 1]`, `bounds[i]`]. The last bucket has no upper bound.
  std::array<std::uint64_t, bounds.size() + 1> counts{};
  std::chrono::duration<double> sum{};

  void add(std::chrono::duration<double> elapsed) {
    ++counts[std::ranges::lower_bound(bounds, elapsed.count()) - bounds.begin()];
    sum += elapsed;
  }
};

/// Monotonic counters of one subscription since its node started.
struct SubscriptionCounters {
  /// Calls by their verdict. An exception is `retry`. A call that timed out counts here only once it returns.
  std::uint64_t ok = 0;
  std::uint64_t retry = 0;
  std::uint64_t reject = 0;
  std::uint64_t unavailable = 0;
  std::uint64_t unreachable = 0;
  /// Calls that outlasted the subscription's timeout.
  std::uint64_t timeouts = 0;
  std::uint64_t parkings = 0;
  /// How often a shard restarted from its last checkpoint: a commit failed, or its lease was lost.
  std::uint64_t shard_restarts = 0;
  /// Of a sample of the calls, about one a millisecond at most.
  LatencyHistogram call_times{};
  LatencyHistogram commit_times{};
};

/// One subscription on one node.
struct SubscriptionMetrics {
  SubscriptionId subscription{};
  /// Why the node is not ready for this subscription. A standby node without shards is ready.
  std::optional<std::string> unready{};
  SubscriptionCounters totals{};
  int open_calls = 0;
  /// On all nodes together; 0 unless this one runs.
  int shards = 0;
  /// This node's shards, and those of them that are paused, are in an outage, or need an operator.
  int shards_owned = 0;
  int shards_paused = 0;
  int shards_in_outage = 0;
  int shards_with_problem = 0;
  /// Sums over this node's shards: their entries, the records that those hold, and the unfinished source records.
  std::uint64_t parked = 0;
  std::uint64_t held = 0;
  std::int64_t lag = 0;
};

}  // namespace layby
