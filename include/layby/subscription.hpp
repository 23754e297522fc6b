#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "layby/clock.hpp"
#include "layby/ledger.hpp"

namespace layby {

struct Earliest {};
struct Latest {};
inline constexpr Earliest earliest{};
inline constexpr Latest latest{};

/// Where a new subscription begins: at the start, at the end, or at the first record of some time.
using Start = std::variant<Earliest, Latest, Time>;

/// One handler of a service, over one or more topics.
struct Subscription {
  /// Matches [a-z0-9-]{1,64}.
  std::string name = "default";
  std::vector<std::string> topics{};
  /// Applies only to a topic that is new to the subscription and has no offsets in `group`. It is then required
  /// unless the topic is empty, so that a mistyped name neither replays nor skips history.
  std::optional<Start> start{};
  /// The consumer group that mirrors the checkpoints. The default is "service.name". A new subscription takes over
  /// from the group's consumers, and a running one stops if another consumer uses the group.
  std::string group{};
  /// How long that group must have had no member and no new offset before a new subscription takes over.
  Duration standby = std::chrono::seconds{15};
  /// Fixed at creation; it caps the number of working nodes. The default follows the partition count.
  std::optional<int> shards{};

  /// How many calls this process has open at once. Calls that run far longer than usual stop counting, unless it is 1.
  int concurrency = 64;
  /// A call that takes longer parks its key, which stays busy until the call returns.
  Duration timeout = std::chrono::seconds{30};
  /// How often a record is called in place before its key parks.
  int attempts = 3;
  RetrySpec retries{};
  /// This many distinct keys failing with no success between count as an outage. 0 turns that off.
  int outage_after = 50;
  /// Polled about once a second. While it returns false, this node takes no shards and gives its own to nodes that are
  /// ready.
  std::function<bool()> ready{};
  /// Intake pauses after this many rejects with no success since the node started. 0 turns that off.
  int pause_after_rejects = 500;
};

/// A node's record counts so far.
struct Counts {
  /// Records that succeeded here.
  std::uint64_t handled = 0;
  /// The entries in this node's shards, and the records that they hold.
  std::uint64_t parked = 0;
  std::uint64_t held = 0;

  bool operator==(const Counts&) const = default;
};

}  // namespace layby
