#pragma once

#include <chrono>
#include <optional>

#include "broker/inspector.hpp"
#include "election/lease_tracker.hpp"

namespace layby::election {

enum class IdUsage {
  /// The coordination topic accounts for the latest transaction, or the id has been idle for a lease.
  available,
  /// Sample again.
  undetermined,
  /// A producer commits under the id and writes no lease to this coordination topic.
  conflicting,
};

/// Classifies a role's transactional id from successive samples of its latest transaction. It does no I/O and is not
/// thread-safe.
class TransactionalIdMonitor {
 public:
  explicit TransactionalIdMonitor(Duration lease) : lease_(lease) {}

  /// `latest` is from `find_latest_transaction`. `now` is monotonic.
  IdUsage add_sample(const std::optional<broker::Transaction>& latest, const LeaseTracker& tracker, Time now,
                     Time wall_time);

  /// By default, a transaction that began over a lease ago by the broker's clock counts as idle at once. After this
  /// call, that requires an hour more, so that clock skew cannot hide a conflict.
  void tolerate_clock_skew() { max_clock_skew_ = std::chrono::hours{1}; }

 private:
  Duration lease_;
  Duration max_clock_skew_{};
  /// The previous sample, if the coordination topic did not account for it.
  std::optional<broker::Transaction> foreign_transaction_;
  Time idle_at_{};
  /// The number of transactions that followed the first foreign one.
  int change_count_ = 0;
  bool conflicting_ = false;
};

}  // namespace layby::election
