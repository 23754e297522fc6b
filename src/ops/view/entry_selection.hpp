#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "core/sqlite.hpp"
#include "ops/view/entry_filter.hpp"
#include "ops/view/rows.hpp"

namespace layby::ops {

/// Translates a Filter to SQL. User input is only ever bound as a parameter; the filter's parameters are ?1 to ?17.
class EntrySelection {
 public:
  /// With `by_cause`, or a filter that has a cause, it counts by subgroups. `filter` must outlive the selection.
  explicit EntrySelection(const EntryFilter& filter, bool by_cause = false);

  /// A query for the rowids that match the filter's `search`.
  [[nodiscard]] std::string make_search_sql() const;
  /// The FROM and WHERE clauses of the selected entries. A page passes a `time_condition` with tighter bounds.
  [[nodiscard]] std::string make_entries_sql(std::string_view time_condition = "at >= ?11 AND at < ?12") const;
  /// A query whose columns `entries` and `held` sum to those of the selection.
  [[nodiscard]] std::string make_counts_sql(core::sqlite::Database& database) const;
  /// A FROM clause that joins that query, named `chosen`, with the columns of each row's group.
  [[nodiscard]] std::string make_joined_counts_sql(core::sqlite::Database& database) const;

  [[nodiscard]] bool is_resolved_only() const { return status_mask_ == resolved_bit; }

  /// Binds `extra_parameters` from ?18 on. The selection must outlive the rows.
  template <class... Parameters>
  [[nodiscard]] core::sqlite::Rows query(core::sqlite::Database& database, std::string_view sql,
                                         const Parameters&... extra_parameters) const {
    using core::sqlite::Blob;
    using IntegerLimits = std::numeric_limits<std::int64_t>;
    const auto& shard = filter_.shard;
    const auto to_optional = [](const std::string* value) {
      return value != nullptr ? std::optional<std::string_view>{*value} : std::nullopt;
    };
    const auto select_name = [&](const std::optional<std::string>& name, const std::string* shard_name) {
      return to_optional(name ? &*name : shard_name);
    };
    return database.query(
        sql, status_mask_, select_name(filter_.service, shard ? &shard->subscription.service : nullptr),
        select_name(filter_.subscription, shard ? &shard->subscription.name : nullptr), filter_.topic, filter_.cause,
        pattern_, to_optional(shard ? &shard->ledger : nullptr), shard ? shard->shard : 0,
        Blob{filter_.key ? *filter_.key : std::string_view{}}, Blob{entry_key_},
        filter_.since ? to_millis(*filter_.since) : IntegerLimits::min(),
        filter_.until ? to_millis(*filter_.until) : IntegerLimits::max(),
        Blob{filter_.search ? *filter_.search : std::string_view{}}, Blob{search_upper_bound_}, search_number_,
        parsed_key_ ? std::optional{Blob{*parsed_key_}} : std::nullopt, key_text_, extra_parameters...);
  }

 private:
  /// The FROM and WHERE clauses of the groups or subgroups that match.
  [[nodiscard]] std::string make_groups_sql() const;
  [[nodiscard]] std::string make_group_condition() const;
  /// Estimates from a sample of rows whether more entries are inside the time range than outside it.
  [[nodiscard]] bool covers_most_entries(core::sqlite::Database& database) const;

  const EntryFilter& filter_;
  bool by_cause_;
  /// The column that names a group, or a subgroup.
  std::string_view group_column_;
  std::int64_t status_mask_ = 0;
  std::optional<std::string> pattern_;
  std::string entry_key_;
  std::optional<std::string> key_text_;
  std::optional<std::string> parsed_key_;
  std::string search_upper_bound_;
  std::optional<std::int64_t> search_number_;
};

}  // namespace layby::ops
