#pragma once

#include <functional>
#include <optional>
#include <string>

#include "layby/ledger.hpp"

namespace layby::ops {

/// Whether and how a command can be sent to its subscription.
struct Route {
  int shard_count = 1;
  /// Set if the command cannot be sent.
  std::optional<std::string> rejection_reason{};
  /// True if a log that was lost may already have sent the command.
  bool is_inherited = false;
  /// False for an external ledger, and for a subscription whose ledger topic was deleted.
  bool has_ledger_topic = true;
};

using Router = std::function<Route(const Action&)>;

}  // namespace layby::ops
