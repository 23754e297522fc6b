#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "layby/ledger.hpp"
#include "layby/record.hpp"
#include "ledger/formats.hpp"
#include "subscription/shard/failure.hpp"

namespace layby::subscription {

/// How soon the shard's changes should be committed, in ascending order.
enum class CommitUrgency : std::uint8_t { none, normal, immediate };

/// The number of keys that parked, and the key and reason of the last.
struct ParkingSummary {
  std::size_t count = 0;
  std::optional<std::string> key;
  Reason reason;
};

/// One transaction: all changes since the previous one.
struct Commit {
  std::vector<Record> records;
  /// The index in `records` of the first record for the ledger topic. Those come last.
  std::size_t ledger_start_index = 0;
  std::vector<AggregateRef> changed;
  std::vector<ledger::SequenceNumber> resolved;
  ParkingSummary parked;
  std::size_t timeout_count = 0;
  /// True if it adds an outbox message or changes the shard's summary.
  bool has_update_for_ops = false;
};

}  // namespace layby::subscription
