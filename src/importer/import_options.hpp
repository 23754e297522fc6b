#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "layby/ledger.hpp"

namespace layby::importer {

struct ImportOptions {
  SubscriptionId subscription{};
  std::string from_topic{};
  /// Imports only the dead letters of this consumer group or connector.
  std::optional<std::string> consumer{};
  /// Also imports the records that the subscription has read, or will read, from their source itself.
  bool repeat = false;
  /// How long to wait for progress from the shards' owners.
  Duration timeout = std::chrono::seconds{45};
};

using ProgressCallback = std::function<void(std::uint64_t done, std::uint64_t total)>;

}  // namespace layby::importer
