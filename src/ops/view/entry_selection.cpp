#include "ops/view/entry_selection.hpp"

#include <format>

#include "core/key_text.hpp"
#include "ledger/formats.hpp"
#include "ops/causes/cause.hpp"
#include "ops/formats/formats.hpp"

namespace layby::ops {
namespace {

/// The keys whose printed form is `key_text_`.
constexpr std::string_view printed_keys_sql = "?16, (SELECT key FROM entries WHERE shortened_key = ?17)";

/// SQL that tests whether `column` contains the pattern ?6. A digit may not follow, or "exit 1" would find "exit 127".
std::string make_pattern_condition(std::string_view column) {
  return std::format(
      "(instr(lower({0}), lower(?6)) AND substr({0}, instr(lower({0}), lower(?6)) + length(?6), 1) NOT GLOB '[0-9]')",
      column);
}

}  // namespace

EntrySelection::EntrySelection(const EntryFilter& filter, bool by_cause)
    : filter_(filter), by_cause_(by_cause || filter.cause), group_column_(by_cause_ ? "sub" : "grp") {
  for (const Status status : filter.statuses) status_mask_ |= get_status_bit(status);
  if (filter.resolved) status_mask_ |= resolved_bit;
  if (status_mask_ == 0) status_mask_ = resolved_bit - 1;
  if (filter.cause) pattern_ = get_cause_pattern(*filter.cause);
  // An id, which as a pattern is a lone #, must not match every cause that has a number.
  if (pattern_ == "#") pattern_.reset();
  if (filter.key) entry_key_ = ledger::make_entry_key(*filter.key);
  if (!filter.key || filter.accepts_key_text) key_text_ = filter.key ? filter.key : filter.search;
  if (key_text_) parsed_key_ = core::parse_key(*key_text_);
  if (const auto& search = filter.search) {
    search_upper_bound_ = *search + std::string(max_key_bytes, '\xff');
    if (search->find_first_not_of("0123456789") == std::string::npos) search_number_ = parse_last_number(*search);
  }
}

std::string EntrySelection::make_search_sql() const {
  return std::format(
      "SELECT rowid FROM entries WHERE key BETWEEN ?13 AND ?14 "
      "UNION ALL SELECT rowid FROM entries WHERE number = ?15 "
      "UNION ALL SELECT rowid FROM entries WHERE key IN ({})",
      filter_.key ? "" : printed_keys_sql);
}

std::string EntrySelection::make_entries_sql(std::string_view time_condition) const {
  const std::string source =
      filter_.key      ? std::format("INDEXED BY entries_by_key WHERE key IN (?9, ?10, {}) AND", printed_keys_sql)
      : filter_.search ? "NOT INDEXED WHERE"
                       : std::format("INDEXED BY entries_by_{} WHERE", group_column_);
  return std::format("entries {} {} {} AND {}", source,
                     filter_.search ? std::format("rowid IN ({}) AND", make_search_sql()) : "", make_group_condition(),
                     time_condition);
}

std::string EntrySelection::make_counts_sql(core::sqlite::Database& database) const {
  const auto make_count_query = [&](std::string_view sign, const std::string& source) {
    return std::format("SELECT {0}, {1}count(*) AS entries, {1}sum(held) AS held FROM {2} GROUP BY 1", group_column_,
                       sign, source);
  };
  std::string totals_sql = std::format("SELECT {}, entries, held FROM {}", group_column_, make_groups_sql());
  if (filter_.key || filter_.search) return make_count_query("", make_entries_sql());
  if (!filter_.since && !filter_.until) return totals_sql;
  if (!covers_most_entries(database)) return make_count_query("", make_entries_sql());
  return std::format(
      "SELECT {}, sum(entries) AS entries, sum(held) AS held FROM ({} UNION ALL {} UNION ALL {}) "
      "GROUP BY 1 HAVING sum(entries) > 0",
      group_column_, totals_sql, make_count_query("-", make_entries_sql("at < ?11")),
      make_count_query("-", make_entries_sql("at >= ?12")));
}

std::string EntrySelection::make_joined_counts_sql(core::sqlite::Database& database) const {
  return std::format("({}) AS chosen {} JOIN groups USING (grp)", make_counts_sql(database),
                     by_cause_ ? "JOIN subgroups USING (sub)" : "");
}

// The test of ?17 only makes the statement accept that parameter.
std::string EntrySelection::make_groups_sql() const {
  constexpr std::string_view groups =
      "groups WHERE status & ?1 AND (?2 IS NULL OR service = ?2) AND (?3 IS NULL OR subscription = ?3) "
      "AND (?4 IS NULL OR topic = ?4) AND (?7 IS NULL OR (ledger = ?7 AND shard = ?8)) AND ?17 IS ?17";
  if (!by_cause_) return std::string{groups};
  const std::string matches = filter_.visibility == Visibility::causes
                                  ? make_pattern_condition("cause")
                                  : std::format("detail_id = ?5 OR {} OR {}", make_pattern_condition("reason"),
                                                make_pattern_condition("detail"));
  return std::format("subgroups NOT INDEXED WHERE grp IN (SELECT grp FROM {}) AND (?5 IS NULL OR cause_id = ?5 OR {})",
                     groups, matches);
}

std::string EntrySelection::make_group_condition() const {
  return std::format("{0} IN (SELECT {0} FROM {1})", group_column_, make_groups_sql());
}

bool EntrySelection::covers_most_entries(core::sqlite::Database& database) const {
  const std::string sql = std::format(
      "WITH RECURSIVE probes (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM probes WHERE n < 128) "
      "SELECT avg(at >= ?11 AND at < ?12) > 0.5 FROM entries NOT INDEXED WHERE rowid IN ("
      "SELECT low + (high - low) * n / 128 "
      "FROM probes, (SELECT min(rowid) AS low FROM entries), (SELECT max(rowid) AS high FROM entries)) "
      "AND {}",
      make_group_condition());
  auto row = query(database, sql);
  return row.step() && row.get_integer(0) != 0;
}

}  // namespace layby::ops
