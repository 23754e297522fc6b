#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ops/model/series.hpp"
#include "ops/view/view_database.hpp"

namespace layby::ops {

/// The counts of parkings and resolutions by time bucket. Thread-safe: each query locks the database's mutex.
class SeriesTable {
 public:
  explicit SeriesTable(ViewDatabase& database);

  /// For these two, the caller holds the mutex that guards `connection`.
  static void put_bucket(core::sqlite::Database& connection, const Bucket& bucket);
  static void remove_bucket(core::sqlite::Database& connection, std::string_view key);

  /// Returns `bucket` with its stored counts, if it has any.
  [[nodiscard]] Bucket load_counts(Bucket bucket) const;
  /// A bucket for every `step` from `from` to `to`, summed over the subscriptions that match.
  [[nodiscard]] std::vector<Bucket> get_series(const std::optional<std::string>& service,
                                               const std::optional<std::string>& subscription, Duration step, Time from,
                                               Time to) const;

 private:
  ViewDatabase& database_;
};

}  // namespace layby::ops
