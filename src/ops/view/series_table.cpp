#include "ops/view/series_table.hpp"

#include "ops/formats/formats.hpp"
#include "ops/view/rows.hpp"

namespace layby::ops {

SeriesTable::SeriesTable(ViewDatabase& database) : database_(database) {
  database.create_tables(R"(
    CREATE TABLE buckets (
      key TEXT UNIQUE, step INTEGER, start INTEGER, service TEXT, subscription TEXT, parked INTEGER, resolved INTEGER);
    CREATE INDEX buckets_by_time ON buckets (step, start);
  )");
}

void SeriesTable::put_bucket(core::sqlite::Database& connection, const Bucket& bucket) {
  connection.execute("REPLACE INTO buckets VALUES (?, ?, ?, ?, ?, ?, ?)", get_log_key(bucket), bucket.step.count(),
                     to_millis(bucket.start), bucket.subscription.service, bucket.subscription.name,
                     static_cast<std::int64_t>(bucket.parked), static_cast<std::int64_t>(bucket.resolved));
}

void SeriesTable::remove_bucket(core::sqlite::Database& connection, std::string_view key) {
  connection.execute("DELETE FROM buckets WHERE key = ?", key);
}

Bucket SeriesTable::load_counts(Bucket bucket) const {
  const std::string key = get_log_key(bucket);
  const core::Lock lock{database_.mutex};
  if (auto row = database_.connection.query("SELECT parked, resolved FROM buckets WHERE key = ?", key); row.step()) {
    bucket.parked = read_count(row, 0);
    bucket.resolved = read_count(row, 1);
  }
  return bucket;
}

std::vector<Bucket> SeriesTable::get_series(const std::optional<std::string>& service,
                                            const std::optional<std::string>& subscription, Duration step, Time from,
                                            Time to) const {
  std::vector<Bucket> series;
  for (Time start = Bucket::get_start(from, step); start <= to; start += step) {
    series.push_back({.step = step, .start = start});
  }
  const Time first_start = series.at(0).start;
  const core::Lock lock{database_.mutex};
  auto rows = database_.connection.query(
      "SELECT start, sum(parked), sum(resolved) FROM buckets WHERE step = ?1 AND start BETWEEN ?2 AND ?3 "
      "AND (?4 IS NULL OR service = ?4) AND (?5 IS NULL OR subscription = ?5) GROUP BY start",
      step.count(), to_millis(first_start), to_millis(to), service, subscription);
  while (rows.step()) {
    Bucket& bucket = series.at((rows.get_integer(0) - to_millis(first_start)) / step.count());
    bucket.parked = read_count(rows, 1);
    bucket.resolved = read_count(rows, 2);
  }
  return series;
}

}  // namespace layby::ops
