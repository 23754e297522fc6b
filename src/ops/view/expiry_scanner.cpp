#include "ops/view/expiry_scanner.hpp"

#include "ops/formats/formats.hpp"
#include "ops/view/action_table.hpp"
#include "ops/view/rows.hpp"

namespace layby::ops {

std::vector<std::string> ExpiryScanner::find_expired_keys(Time now, Duration retention, int limit) const {
  const Time cutoff = now - retention;
  const core::Lock lock{database_.mutex};
  std::vector<std::string> keys;
  const auto append_keys = [&](std::string_view sql, const auto&... parameters) LAYBY_REQUIRES(database_.mutex) {
    for (auto rows = database_.connection.query(sql, parameters...); std::ssize(keys) < limit && rows.step();) {
      keys.emplace_back(rows.get_bytes(0));
    }
  };
  for (const Duration step : Bucket::steps) {
    append_keys("SELECT key FROM buckets WHERE step = ? AND start < ?", step.count(),
                to_millis(now - (Bucket::retained_count + 1) * step));
  }
  // A job is removed after its parts, because only the job refers to them.
  append_keys("SELECT key FROM parts WHERE job IN (SELECT id FROM jobs WHERE ended_at < ?)", to_millis(cutoff));
  append_keys("SELECT ? || id FROM jobs WHERE ended_at < ?", job_prefix, to_millis(cutoff));

  // Half is left for entries, so that neither kind starves the other.
  scan_actions(cutoff, limit / 2, keys);
  append_keys("SELECT ? || id FROM entries WHERE grp IN (SELECT grp FROM groups WHERE status = ?) AND at < ?",
              entry_prefix, resolved_bit, to_millis(cutoff));
  return keys;
}

// Open entries can retain a million old actions, so each call scans a bounded number of rows. Rows are in log order, so
// a pass ends at the first row newer than `cutoff`. A running job needs its actions to count their answers.
void ExpiryScanner::scan_actions(Time cutoff, int limit, std::vector<std::string>& keys) const {
  constexpr int max_scanned_rows = 5000;
  auto rows = database_.connection.query(
      "SELECT rowid, at, ?1 || id, (job ISNULL OR job NOT IN (SELECT id FROM jobs WHERE ended_at ISNULL)) "
      "AND (entry NOT IN (SELECT id FROM entries) OR EXISTS (SELECT 1 FROM actions AS later "
      "WHERE later.entry = actions.entry AND later.at > actions.at LIMIT 1 OFFSET ?2)) "
      "FROM actions WHERE rowid > ?3 ORDER BY rowid",
      action_prefix, ActionTable::max_history_length - 1, last_scanned_row_);
  for (int row = 0; row < max_scanned_rows && std::ssize(keys) < limit; ++row) {
    if (!rows.step() || rows.get_integer(1) >= to_millis(cutoff)) {
      last_scanned_row_ = 0;
      return;
    }
    last_scanned_row_ = rows.get_integer(0);
    if (rows.get_integer(3) != 0) keys.emplace_back(rows.get_bytes(2));
  }
}

}  // namespace layby::ops
