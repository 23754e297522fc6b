#include "ops/view/entry_table.hpp"

#include <algorithm>
#include <bit>
#include <format>

#include <sqlite3.h>

#include "core/key_text.hpp"
#include "ledger/entry_id.hpp"
#include "ledger/formats.hpp"
#include "ledger/moved_key.hpp"
#include "ops/causes/cause.hpp"
#include "ops/view/entry_selection.hpp"
#include "ops/view/rows.hpp"
#include "ops/view/split_key_table.hpp"

namespace layby::ops {
namespace {

using core::sqlite::Blob;

/// What an entry adds to its group and its subgroup.
struct Contribution {
  std::int64_t group = 0;
  std::int64_t subgroup = 0;
  std::int64_t held = 0;
  std::int64_t digest = 0;
};

/// With a `sign` of -1 it subtracts `contribution`. SQL has no exclusive or.
void add_contribution(core::sqlite::Database& connection, const Contribution& contribution, int sign) {
  connection.execute(
      "UPDATE groups SET entries = entries + ?2, held = held + ?3, digest = (digest | ?4) & ~(digest & ?4) "
      "WHERE grp = ?1",
      contribution.group, sign, sign * contribution.held, contribution.digest);
  connection.execute("UPDATE subgroups SET entries = entries + ?2, held = held + ?3 WHERE sub = ?1",
                     contribution.subgroup, sign, sign * contribution.held);
}

std::optional<std::int64_t> read_first_integer(core::sqlite::Rows rows) {
  return rows.step() ? std::optional{rows.get_integer(0)} : std::nullopt;
}

std::int64_t find_or_insert_group(core::sqlite::Database& connection, const Entry& entry) {
  const ParkedView& view = entry.view;
  const Parking parking = view.ref.parking.value_or(Parking{});
  const std::int64_t status = entry.is_open() ? get_status_bit(view.status) : resolved_bit;
  const auto query_group = [&](std::string_view sql) {
    return read_first_integer(connection.query(sql, view.subscription.service, view.subscription.name, parking.ledger,
                                               parking.shard, view.ref.topic, status));
  };
  const auto existing = query_group(
      "SELECT grp FROM groups WHERE (service, subscription, ledger, shard, topic, status) = (?, ?, ?, ?, ?, ?)");
  return existing ? *existing
                  : *query_group("INSERT INTO groups VALUES (NULL, ?, ?, ?, ?, ?, ?, 0, 0, 0) RETURNING grp");
}

std::int64_t find_or_insert_subgroup(core::sqlite::Database& connection, std::int64_t group, const ParkedView& view) {
  const std::string reason = get_cause_pattern(view.reason);
  const CauseGroup cause = get_cause_group(view, Visibility::causes);
  const CauseGroup detail = get_cause_group(view, Visibility::details);
  if (const auto existing = read_first_integer(
          connection.query("SELECT sub FROM subgroups WHERE (grp, reason, cause_id, detail_id) = (?, ?, ?, ?)", group,
                           reason, cause.id, detail.id))) {
    return *existing;
  }
  connection.execute("INSERT INTO subgroups VALUES (NULL, ?, ?, ?, ?, ?, ?, 0, 0)", group, reason, cause.id, detail.id,
                     cause.pattern, detail.pattern);
  return sqlite3_last_insert_rowid(connection.get_handle());
}

/// Subtracts an entry from its group and subgroup. Returns false if there is no entry `id`.
bool subtract_entry(core::sqlite::Database& connection, std::string_view id) {
  auto row = connection.query("SELECT grp, sub, held, digest FROM entries WHERE id = ?", id);
  if (!row.step()) return false;
  const Contribution contribution{row.get_integer(0), row.get_integer(1), row.get_integer(2), row.get_integer(3)};
  add_contribution(connection, contribution, -1);
  connection.execute("DELETE FROM subgroups WHERE sub = ? AND entries = 0", contribution.subgroup);
  connection.execute("DELETE FROM groups WHERE grp = ? AND entries = 0", contribution.group);
  SplitKeyTable::remove_entry(connection, id);
  return true;
}

Status read_status(const core::sqlite::Rows& rows, int column) {
  return static_cast<Status>(std::countr_zero(read_count(rows, column)));
}

}  // namespace

// A group is the set of entries that differ only in key, time and cause, and its row holds their counts. A filter
// therefore selects groups, one index serves its listing, and counting reads no entry. Subgroups partition a group by
// cause. There can be as many subgroups as entries, so only a query by cause reads them. A subgroup has the pattern for
// viewers (`cause`), the pattern for operators (`detail`), and the `reason` that an operator's filter searches.
EntryTable::EntryTable(ViewDatabase& database) : database_(database) {
  database.create_tables(R"(
    CREATE TABLE groups (
      grp INTEGER PRIMARY KEY, service TEXT, subscription TEXT, ledger TEXT, shard INTEGER, topic TEXT, status INTEGER,
      entries INTEGER, held INTEGER, digest INTEGER, UNIQUE (service, subscription, ledger, shard, topic, status));
    CREATE TABLE subgroups (
      sub INTEGER PRIMARY KEY, grp INTEGER, reason TEXT, cause_id TEXT, detail_id TEXT, cause TEXT, detail TEXT,
      entries INTEGER, held INTEGER, UNIQUE (grp, reason, cause_id, detail_id));
    CREATE INDEX subgroups_by_cause ON subgroups (cause);
    CREATE TABLE entries (
      id TEXT UNIQUE, grp INTEGER, sub INTEGER, at INTEGER, key BLOB, number INTEGER, held INTEGER, digest INTEGER,
      alias TEXT, shortened_key TEXT, open_partition INTEGER, body BLOB);
    CREATE INDEX entries_by_grp ON entries (grp, at, id, held);
    CREATE INDEX entries_by_sub ON entries (sub, at, id, held);
    CREATE INDEX entries_by_key ON entries (key, open_partition);
    CREATE INDEX entries_by_alias ON entries (alias) WHERE alias NOTNULL;
    CREATE INDEX entries_by_shortened_key ON entries (shortened_key) WHERE shortened_key NOTNULL;
    CREATE INDEX entries_by_number ON entries (number) WHERE number NOTNULL;
  )");
}

void EntryTable::put_entry(core::sqlite::Database& connection, const Entry& entry) {
  const ParkedView& view = entry.view;
  const auto alias = ledger::get_id_alias(entry.id, view.subscription, view.ref);
  // An older replica that leads does not find an entry by its alias, and logs it a second time.
  if (alias) remove_entry(connection, *alias);
  if (entry.is_erased()) remove_entry(connection, entry.id);
  subtract_entry(connection, entry.id);
  const bool has_digest = entry.is_open() && view.ref.parking && view.stamp;
  const auto digest =
      static_cast<std::int64_t>(has_digest ? ledger::compute_entry_digest(view.ref.parking->number, *view.stamp) : 0);
  // Capped, so that no sum of them overflows.
  const auto held = static_cast<std::int64_t>(entry.is_open() ? std::min(view.held(), std::uint64_t{1} << 36) : 0);
  const std::int64_t group = find_or_insert_group(connection, entry);
  const std::int64_t subgroup = find_or_insert_subgroup(connection, group, view);
  add_contribution(connection, {group, subgroup, held, digest}, 1);
  connection.execute(
      "INSERT INTO entries VALUES (?1, ?2, ?9, ?3, ?4, ?8, ?5, ?6, ?10, ?11, ?12, ?7) "
      "ON CONFLICT (id) DO UPDATE SET (grp, sub, at, held, digest, open_partition, body) = (?2, ?9, ?3, ?5, ?6, ?12, "
      "?7)",
      entry.id, group, to_millis(get_listing_time(entry)),
      view.ref.key ? std::optional{Blob{*view.ref.key}} : std::nullopt, held, digest, Blob{ledger::pack(entry)},
      parse_last_number(view.ref.key.value_or("")), subgroup, alias,
      view.ref.key ? core::get_shortened_key(*view.ref.key) : std::nullopt,
      entry.is_open() && !ledger::is_moved_key(view) ? std::optional<std::int64_t>{view.partition} : std::nullopt);
  SplitKeyTable::add_entry(connection, entry);
}

void EntryTable::remove_entry(core::sqlite::Database& connection, std::string_view id) {
  if (subtract_entry(connection, id)) connection.execute("DELETE FROM entries WHERE id = ?", id);
}

std::optional<Entry> EntryTable::find_entry(const std::string& id) const {
  const core::Lock lock{database_.mutex};
  return read_first_body<Entry>(database_.connection.query(
      "SELECT body FROM entries WHERE id = ?1 UNION ALL SELECT body FROM entries WHERE alias = ?1", id));
}

void EntryTable::validate_filter(const EntryFilter& filter) const {
  constexpr std::int64_t max_match_count = 10'000;
  if (!filter.search) return;
  const EntrySelection selection{filter};
  const core::Lock lock{database_.mutex};
  auto row = selection.query(database_.connection,
                             std::format("SELECT count(*) FROM ({} LIMIT ?18)", selection.make_search_sql()),
                             max_match_count + 1);
  if (row.step() && row.get_integer(0) > max_match_count) {
    throw ConfigError(std::format("over {} keys match this search: give more of the key", max_match_count));
  }
}

EntryPage EntryTable::list_entries(const EntryFilter& filter, const std::optional<PageCursor>& after, int limit) const {
  const EntrySelection selection{filter};
  const bool latest_first = selection.is_resolved_only();
  PageCursor cursor = after.value_or(PageCursor{latest_first ? Time::max() : Time::min()});
  if (!latest_first && filter.since > cursor.at) cursor = {*filter.since};
  if (latest_first && filter.until && filter.until <= cursor.at) cursor = {*filter.until};
  // The inner query reads only the index, and leaves each group as soon as it is past the page.
  const std::string sql =
      std::format("SELECT body FROM entries WHERE rowid IN (SELECT rowid FROM {0} ORDER BY {1} LIMIT ?20) ORDER BY {1}",
                  selection.make_entries_sql(latest_first ? "at >= ?11 AND (at, id) < (?18, ?19)"
                                                          : "(at, id) > (?18, ?19) AND at < ?12"),
                  latest_first ? "at DESC, id DESC" : "at, id");

  const core::Lock lock{database_.mutex};
  EntryPage page{
      read_bodies<Entry>(selection.query(database_.connection, sql, to_millis(cursor.at), cursor.id, limit + 1))};
  if (std::ssize(page.entries) > limit) {
    page.entries.pop_back();
    page.next = {get_listing_time(page.entries.back()), page.entries.back().id};
  }
  return page;
}

std::uint64_t EntryTable::count_entries(const EntryFilter& filter) const {
  const EntrySelection selection{filter};
  const core::Lock lock{database_.mutex};
  auto row = selection.query(database_.connection, std::format("SELECT sum(entries) FROM ({})",
                                                               selection.make_counts_sql(database_.connection)));
  row.step();
  return read_count(row, 0);
}

StatusCounts EntryTable::count_by_status(const EntryFilter& filter) const {
  const EntrySelection selection{filter};
  const core::Lock lock{database_.mutex};
  const std::string sql = std::format("SELECT status, sum(chosen.entries) FROM {} GROUP BY 1",
                                      selection.make_joined_counts_sql(database_.connection));
  StatusCounts counts;
  for (auto rows = selection.query(database_.connection, sql); rows.step();) {
    (rows.get_integer(0) == resolved_bit ? counts.resolved : counts.open[read_status(rows, 0)]) = read_count(rows, 1);
  }
  return counts;
}

std::vector<CauseCount> EntryTable::count_by_cause(const EntryFilter& filter, int limit) const {
  const EntrySelection selection{filter, true};
  const core::Lock lock{database_.mutex};
  // Details that nearly all differ hold values that `generalize_detail` did not recognize.
  constexpr int max_distinct_details = 10;
  const std::string sql = std::format(
      "SELECT service, subscription, iif(merged, cause, pattern), sum(entry_count), sum(held_count), "
      "iif(merged, cause_id, id) FROM ("
      "SELECT service, subscription, cause, cause_id, {1} AS pattern, {1}_id AS id, "
      "sum(chosen.entries) AS entry_count, sum(chosen.held) AS held_count, "
      "count(*) OVER same_cause > max({2}, sum(sum(chosen.entries)) OVER same_cause / 2) AS merged FROM {0} "
      "GROUP BY 1, 2, 3, 4, 5, 6 WINDOW same_cause AS (PARTITION BY service, subscription, cause)) "
      "GROUP BY 1, 2, 3, 6 ORDER BY 4 DESC, 1, 2, 3 LIMIT ?18",
      selection.make_joined_counts_sql(database_.connection),
      filter.visibility == Visibility::causes ? "cause" : "detail", max_distinct_details);
  std::vector<CauseCount> counts;
  for (auto rows = selection.query(database_.connection, sql, limit); rows.step();) {
    counts.push_back({read_subscription(rows), std::string{rows.get_bytes(2)}, read_count(rows, 3), read_count(rows, 4),
                      std::string{rows.get_bytes(5)}});
  }
  return counts;
}

std::map<SubscriptionId, EntryStats> EntryTable::count_by_subscription() const {
  const core::Lock lock{database_.mutex};
  std::map<SubscriptionId, EntryStats> stats_by_subscription;
  auto rows = database_.connection.query(
      "SELECT service, subscription, status, entries, held, (SELECT min(at) FROM entries WHERE grp = groups.grp) "
      "FROM groups WHERE status != ?",
      resolved_bit);
  while (rows.step()) {
    EntryStats& stats = stats_by_subscription[read_subscription(rows)];
    stats.entries[read_status(rows, 2)] += read_count(rows, 3);
    stats.held += read_count(rows, 4);
    stats.oldest = std::min(stats.oldest.value_or(Time::max()), Time{Duration{rows.get_integer(5)}});
  }
  return stats_by_subscription;
}

std::vector<std::string> EntryTable::list_public_causes() const {
  const core::Lock lock{database_.mutex};
  // One index seek for each distinct value.
  auto rows = database_.connection.query(
      "WITH RECURSIVE causes (name) AS (SELECT min(cause) FROM subgroups UNION ALL "
      "SELECT (SELECT min(cause) FROM subgroups WHERE cause > name) FROM causes WHERE name NOTNULL) "
      "SELECT name FROM causes WHERE name NOTNULL");
  std::vector<std::string> causes;
  while (rows.step()) causes.emplace_back(rows.get_bytes(0));
  return causes;
}

std::uint64_t EntryTable::compute_digest(const ShardId& shard) const {
  const core::Lock lock{database_.mutex};
  std::uint64_t digest = 0;
  auto rows = database_.connection.query(
      "SELECT digest FROM groups WHERE (service, subscription, ledger, shard) = (?, ?, ?, ?)",
      shard.subscription.service, shard.subscription.name, shard.ledger, shard.shard);
  while (rows.step()) digest ^= read_count(rows, 0);
  return digest;
}

}  // namespace layby::ops
