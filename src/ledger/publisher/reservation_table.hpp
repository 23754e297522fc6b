#pragma once

#include <memory>
#include <set>
#include <utility>

#include "core/mutex.hpp"
#include "ledger/publisher/entry_key.hpp"

namespace layby::ledger::publisher {

/// The entries whose outcome an action in progress will publish, and that scans must skip. Thread-safe; `mutex_` is a
/// leaf lock.
class ReservationTable {
 public:
  /// Releases the entry when its last copy is destroyed. It must not outlive the table.
  using Reservation = std::shared_ptr<void>;

  Reservation reserve(EntryKey key) {
    core::Lock lock{mutex_};
    const auto position = keys_.insert(std::move(key));
    lock.unlock();
    return {this, [position](ReservationTable* table) {
              const core::Lock release_lock{table->mutex_};
              table->keys_.erase(position);
            }};
  }

  [[nodiscard]] bool is_reserved(const SubscriptionId& subscription, const AggregateRef& ref) const {
    const core::Lock lock{mutex_};
    return !keys_.empty() && keys_.contains({subscription, ref});
  }

 private:
  mutable core::Mutex mutex_;
  std::multiset<EntryKey> keys_ LAYBY_GUARDED_BY(mutex_);
};

}  // namespace layby::ledger::publisher
