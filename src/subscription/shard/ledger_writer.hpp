#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "broker/backend.hpp"
#include "ledger/extension_header.hpp"

namespace layby::subscription {

/// Appends one commit's records for a shard's ledger partition to `records`.
class LedgerWriter {
 public:
  LedgerWriter(broker::TopicPartition partition, std::vector<Record>& records)
      : partition_(std::move(partition)), records_(records) {}

  /// A null `value` is a tombstone.
  void write(std::string key, std::optional<std::string> value) const {
    records_.push_back({.topic = partition_.topic,
                        .key = std::move(key),
                        .value = std::move(value),
                        .partition = partition_.partition});
  }

  /// Writes an entry, a checkpoint or a lifecycle state, with its extension section.
  template <class Value>
  void write_extended(std::string_view key, const Value& value) const {
    write(std::string{key}, encode(value));
    ledger::attach_extensions(records_.back(), encode_extensions(value));
  }

 private:
  broker::TopicPartition partition_;
  std::vector<Record>& records_;
};

}  // namespace layby::subscription
