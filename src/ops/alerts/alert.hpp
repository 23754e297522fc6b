#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "layby/ledger.hpp"

namespace layby::ops {

/// One line of a message: an event of one subscription.
struct Alert {
  /// In the order of a message, the most severe first.
  enum class Kind {
    silent,
    problem,
    outage,
    exhausted,
    rejected,
    parked,
    silent_over,
    problem_over,
    outage_over,
    cleared,  ///< No key is parked any more.
  };

  Kind kind = Kind::parked;
  SubscriptionId subscription{};
  /// The number of keys since the last alert of this kind, or the number of shards.
  std::uint64_t count = 0;
  /// These three describe the first key or shard. The texts are truncated and escaped.
  std::optional<std::string> key{};
  std::optional<std::string> entry{};
  std::optional<std::string> reason{};

  bool operator==(const Alert&) const = default;
};

struct AlertMessage {
  /// The same for every delivery attempt, on any replica.
  std::string id{};
  Time at{};
  std::vector<Alert> alerts{};

  bool operator==(const AlertMessage&) const = default;
};

/// The last alert of one kind for one subscription.
struct LastAlert {
  Alert::Kind kind = Alert::Kind::parked;
  SubscriptionId subscription{};
  Time at{};
  /// No recovery alert has been sent for it.
  bool awaits_recovery = false;

  bool operator==(const LastAlert&) const = default;
};

/// The persistent state, from which the next leader continues without losing or repeating an alert.
struct AlertState {
  /// Alerts about keys that are not in a message yet.
  std::vector<Alert> pending_alerts{};
  std::vector<LastAlert> last_alerts{};
  /// The message that the webhook has not accepted yet.
  std::optional<AlertMessage> outgoing{};

  bool operator==(const AlertState&) const = default;
};

}  // namespace layby::ops
