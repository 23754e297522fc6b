#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "broker/partitioner.hpp"
#include "ledger/imports.hpp"

namespace layby::importer {

/// Starts the id of the import mark that stores a KeyRouting. The dead-letter topic's id, a dot and the source topic's
/// name follow.
inline constexpr std::string_view routing_mark_prefix = "routing.";

/// Maps a dead letter of one source topic to the partition that its key is produced to now, which differs from the
/// letter's source partition if the topic has grown since.
struct KeyRouting {
  broker::KeyHash hash = broker::KeyHash::murmur2;
  /// 0 keeps every letter in its source partition.
  int partition_count = 0;

  [[nodiscard]] Partition get_partition(std::optional<std::string_view> key, Partition source_partition) const {
    return key && partition_count > 0 ? broker::select_partition(hash, *key, partition_count) : source_partition;
  }
  bool operator==(const KeyRouting&) const = default;
};

/// The stored form is the `done` field of an import mark, which every release can commit.
ledger::Offsets encode_routing(const KeyRouting& routing);
/// Throws FormatError.
KeyRouting decode_routing(const ledger::Offsets& fields);

/// Keys of dead letters, each with its source partition.
using KeySample = std::set<std::pair<std::string, Partition>>;

/// Finds the key hash that explains every key in `sample`, with `partition_count` partitions or with an earlier count.
/// `previous_count` is the earlier count if the subscription observed the change, else 0. Returns the default routing
/// if no hash does.
KeyRouting infer_routing(const KeySample& sample, int partition_count, int previous_count);

}  // namespace layby::importer
