#include "ledger/publisher/published_entry_cache.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "ledger/messages.hpp"

namespace layby::ledger::publisher {

OpsMessage PublishedEntryCache::record_entry(const ParkedView& view, Time now) {
  const EntryKey key{view.subscription, view.ref};
  if (recorded_keys_) recorded_keys_->insert(key);
  CachedEntry& entry = entries_.try_emplace(key, CachedEntry{view, now}).first->second;
  // Content that recurs must get a new request id, even if the clock has not advanced.
  if (entry.view != view) entry = {view, std::max(now, entry.first_seen_at + Duration{1})};
  return make_system_message(view, std::to_string(entry.first_seen_at.time_since_epoch().count()));
}

OpsMessage PublishedEntryCache::record_resolution(Resolution resolution) {
  const EntryKey key{resolution.subscription, resolution.ref};
  if (recorded_keys_) recorded_keys_->insert(key);
  if (const ParkedView* view = find(key)) {
    resolution.failed_at = resolution.failed_at.value_or(view->failed_at);
    if (resolution.failed_at == view->failed_at) {
      resolution.reason = view->reason;
      resolution.cause = view->cause;
      resolution.retries = view->retries;
      erase(key);
    }
  }
  return make_system_message(std::move(resolution));
}

const ParkedView* PublishedEntryCache::find(const EntryKey& key) const {
  const auto entry = entries_.find(key);
  return entry == entries_.end() ? nullptr : &entry->second.view;
}

std::vector<EntryKey> PublishedEntryCache::end_scan() {
  std::vector<EntryKey> unvisited;
  for (const auto& [key, entry] : entries_) {
    if (!recorded_keys_->contains(key)) unvisited.push_back(key);
  }
  recorded_keys_.reset();
  return unvisited;
}

}  // namespace layby::ledger::publisher
