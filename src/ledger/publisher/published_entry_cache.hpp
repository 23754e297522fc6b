#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "ledger/publisher/entry_key.hpp"

namespace layby::ledger::publisher {

/// The last published content of each entry of an external ledger, from which it derives request ids and completes
/// resolutions. It does no I/O and is not thread-safe.
class PublishedEntryCache {
 public:
  /// Stores `view`. The request id stays the same until the entry's content changes.
  OpsMessage record_entry(const ParkedView& view, Time now);
  /// Completes `resolution` from the cached entry and erases that, unless it is another parking of the key.
  OpsMessage record_resolution(Resolution resolution);

  /// Null if the key is not cached.
  [[nodiscard]] const ParkedView* find(const EntryKey& key) const;
  void erase(const EntryKey& key) { entries_.erase(key); }

  void begin_scan() { recorded_keys_.emplace(); }
  /// True if `key` was recorded since `begin_scan`, so that the scan's copy of the entry may be stale.
  [[nodiscard]] bool was_recorded_during_scan(const EntryKey& key) const { return recorded_keys_->contains(key); }
  /// Returns the cached keys that were not recorded since `begin_scan`.
  std::vector<EntryKey> end_scan();

 private:
  struct CachedEntry {
    ParkedView view;
    Time first_seen_at;
  };

  std::map<EntryKey, CachedEntry> entries_;
  /// Set during a scan.
  std::optional<std::set<EntryKey>> recorded_keys_;
};

}  // namespace layby::ledger::publisher
