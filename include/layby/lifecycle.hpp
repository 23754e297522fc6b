#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "layby/broker.hpp"
#include "layby/ledger.hpp"
#include "layby/subscription.hpp"

/// What a seek or a retirement would do. To do it, put the preview's `previewed` in an Action and send that with
/// `Node::parked().act`.
namespace layby {

/// The offsets that another client committed to the group.
struct TheGroup {};
/// The current positions. Nothing moves; the subscription only resumes ownership of its group.
struct Current {};
/// In each partition the higher of those two offsets, so that no record is handled twice.
struct Furthest {};
inline constexpr TheGroup the_group{};
inline constexpr Current current{};
inline constexpr Furthest furthest{};

using SeekTarget = std::variant<Earliest, Latest, Time, TheGroup, Current, Furthest>;

struct SeekOptions {
  SeekTarget to = current;
  /// The topics to move. Empty means all.
  std::vector<std::string> topics{};
  /// Lets a rewind repeat records that are held, or that an operator skipped, replaced or erased.
  bool repeat_failed = false;
};

/// One source partition in a preview.
struct PartitionPreview {
  std::string topic{};
  Partition partition = 0;
  /// Each record below this offset is handled or held, except those of `unfinished` keys.
  Offset next = 0;
  std::uint64_t unfinished = 0;
  /// The group's offset, and whether another client committed it.
  std::optional<Offset> group{};
  bool foreign = false;

  /// The rest is for a seek. None if the partition does not move.
  std::optional<Offset> to{};
  /// These two count offsets, of which some may have no record.
  std::int64_t repeated = 0;
  std::int64_t passed_over = 0;
  /// The unfinished keys that have records below `to`, which are skipped too.
  std::uint64_t abandoned = 0;
  /// The parked keys that may hold a record twice, and the archived records that are delivered again.
  std::uint64_t parked = 0;
  std::uint64_t archived = 0;
};

struct Preview {
  SubscriptionId subscription{};
  std::string group{};
  /// The least advanced of its shards'.
  std::optional<Stage> stage{};
  /// In the shards that are not retired.
  std::uint64_t parked = 0;
  std::uint64_t held = 0;
  std::vector<PartitionPreview> partitions{};
  /// Warnings that an operator should read before confirming.
  std::vector<std::string> cautions{};
  /// Exactly one of these two is set: why it cannot be done now, or what binds the action to this preview.
  std::optional<std::string> obstacle{};
  std::optional<Previewed> previewed{};
};

/// These read the subscription's whole ledger, and change nothing. They throw ConfigError if there is no such
/// subscription or topic, and BrokerError.
Preview preview_seek(const Broker& broker, const SubscriptionId& subscription, const SeekOptions& options);
/// It has an obstacle until the action `stop_intake` has drained every shard.
Preview preview_retire(const Broker& broker, const SubscriptionId& subscription);

}  // namespace layby
