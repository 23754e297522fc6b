#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "ops/model/model.hpp"
#include "ops/view/view_database.hpp"

namespace layby::ops {

/// The keys of one subscription that have open entries in more than one partition of a topic.
struct SplitKeys {
  std::uint64_t key_count = 0;
  /// One of them, and two of its partitions.
  std::string topic{};
  std::string key{};
  Partition lower_partition = 0;
  Partition higher_partition = 0;
};

/// Has a row for each pair of open entries with one key in different partitions. EntryTable keeps it up to date.
/// Thread-safe: each query locks the database's mutex.
class SplitKeyTable {
 public:
  explicit SplitKeyTable(ViewDatabase& database);

  /// For these two, the caller holds the mutex that guards `connection`.
  static void add_entry(core::sqlite::Database& connection, const Entry& entry);
  static void remove_entry(core::sqlite::Database& connection, std::string_view id);

  [[nodiscard]] std::map<SubscriptionId, SplitKeys> find_split_keys() const;

 private:
  ViewDatabase& database_;
};

}  // namespace layby::ops
