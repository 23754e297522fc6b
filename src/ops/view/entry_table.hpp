#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ops/view/entry_filter.hpp"
#include "ops/view/view_database.hpp"

namespace layby::ops {

/// A position in a listing, which stays valid when entries are added or resolved.
struct PageCursor {
  Time at{};
  std::string id{};
};

struct EntryPage {
  std::vector<Entry> entries{};
  std::optional<PageCursor> next{};
};

/// The entries of one subscription that have one cause.
struct CauseCount {
  SubscriptionId subscription{};
  std::string cause{};
  std::uint64_t entries = 0;
  std::uint64_t held = 0;
  std::string id{};
};

struct StatusCounts {
  std::map<Status, std::uint64_t> open{};
  std::uint64_t resolved = 0;
};

/// Statistics of one subscription's open entries.
struct EntryStats {
  std::map<Status, std::uint64_t> entries{};
  std::uint64_t held = 0;
  std::optional<Time> oldest{};
};

/// The entries, with counts by group and by cause. Thread-safe: each query locks the database's mutex.
class EntryTable {
 public:
  explicit EntryTable(ViewDatabase& database);

  /// For these two, the caller holds the mutex that guards `connection`.
  static void put_entry(core::sqlite::Database& connection, const Entry& entry);
  static void remove_entry(core::sqlite::Database& connection, std::string_view id);

  /// `id` may be the entry's own, or its alias (see ledger/entry_id.hpp).
  [[nodiscard]] std::optional<Entry> find_entry(const std::string& id) const;
  /// Throws ConfigError if `filter.search` matches more than 10,000 keys.
  void validate_filter(const EntryFilter& filter) const;
  /// The oldest first; if `filter` selects only resolved entries, the latest first.
  [[nodiscard]] EntryPage list_entries(const EntryFilter& filter, const std::optional<PageCursor>& after,
                                       int limit) const;
  [[nodiscard]] std::uint64_t count_entries(const EntryFilter& filter) const;
  [[nodiscard]] StatusCounts count_by_status(const EntryFilter& filter) const;
  /// The largest first. A cause whose entries mostly differ in their details is one group.
  [[nodiscard]] std::vector<CauseCount> count_by_cause(const EntryFilter& filter, int limit) const;
  [[nodiscard]] std::map<SubscriptionId, EntryStats> count_by_subscription() const;
  /// The distinct causes that viewers see. Its cost does not depend on the number of entries or details.
  [[nodiscard]] std::vector<std::string> list_public_causes() const;
  /// The digest of the shard's open entries, for comparison with that of its summary.
  [[nodiscard]] std::uint64_t compute_digest(const ShardId& shard) const;

 private:
  ViewDatabase& database_;
};

}  // namespace layby::ops
