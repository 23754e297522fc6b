#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "layby/clock.hpp"
#include "ops/view/view_database.hpp"

namespace layby::ops {

/// Finds the log records that are past their retention. Thread-safe: each query locks the database's mutex.
class ExpiryScanner {
 public:
  explicit ExpiryScanner(ViewDatabase& database) : database_(database) {}

  /// Up to `limit` log keys of old buckets, and of what ended more than `retention` ago: entries, jobs, and actions
  /// that are in no entry's history. Call it again for more.
  [[nodiscard]] std::vector<std::string> find_expired_keys(Time now, Duration retention, int limit) const;

 private:
  void scan_actions(Time cutoff, int limit, std::vector<std::string>& keys) const LAYBY_REQUIRES(database_.mutex);

  ViewDatabase& database_;
  /// The rowid of the last action that was scanned.
  mutable std::int64_t last_scanned_row_ LAYBY_GUARDED_BY(database_.mutex) = 0;
};

}  // namespace layby::ops
