#include "ops/view/view.hpp"

#include <sqlite3.h>

#include "ops/formats/formats.hpp"

namespace layby::ops {

void View::apply_records(std::span<const LogRecord> records, Offset next) {
  const core::Lock lock{database_.mutex};
  bool has_erasure = false;
  bool has_change = false;
  for (const LogRecord& record : records) {
    if (const auto* change = std::get_if<Change>(&record)) {
      has_change |= !std::holds_alternative<Cursor>(change->state);
      has_erasure |= change->event == Event::erased;
      apply_change(*change);
    } else {
      has_change = true;
      apply_tombstone(std::get<std::string>(record));
    }
  }
  shards_.apply_records(records);
  // A temporary file's pages are not written when they change, so their old content would stay on the disk.
  if (has_erasure) sqlite3_db_cacheflush(database_.connection.get_handle());
  position_ = next;
  if (has_change) change_position_ = next;
  position_advanced_.notify_all();
}

void View::apply_change(const Change& change) {
  core::sqlite::Database& connection = database_.connection;
  if (const auto* entry = std::get_if<Entry>(&change.state)) EntryTable::put_entry(connection, *entry);
  if (const auto* action = std::get_if<ActionRecord>(&change.state)) ActionTable::put_action(connection, *action);
  if (const auto* job = std::get_if<Job>(&change.state)) JobTable::put_job(connection, *job);
  if (const auto* part = std::get_if<JobPart>(&change.state)) JobTable::put_part(connection, *part);
  if (const auto* bucket = std::get_if<Bucket>(&change.state)) SeriesTable::put_bucket(connection, *bucket);
  if (const auto* cursor = std::get_if<Cursor>(&change.state)) cursor_ = *cursor;
  if (const auto* alert_state = std::get_if<AlertState>(&change.state)) alert_state_ = *alert_state;
}

void View::apply_tombstone(std::string_view key) {
  core::sqlite::Database& connection = database_.connection;
  if (key.starts_with(entry_prefix)) EntryTable::remove_entry(connection, key.substr(entry_prefix.size()));
  if (key.starts_with(action_prefix)) ActionTable::remove_action(connection, key.substr(action_prefix.size()));
  if (key.starts_with(job_prefix)) JobTable::remove_job(connection, key.substr(job_prefix.size()));
  if (key.starts_with(part_prefix)) JobTable::remove_part(connection, key);
  if (key.starts_with(bucket_prefix)) SeriesTable::remove_bucket(connection, key);
}

Offset View::get_position() const {
  const core::Lock lock{database_.mutex};
  return position_;
}

Offset View::get_change_position() const {
  const core::Lock lock{database_.mutex};
  return change_position_;
}

bool View::wait_for_position(Offset position, Duration timeout, const std::stop_token& stop) const {
  core::Lock lock{database_.mutex};
  return position_advanced_.wait_for(lock, stop, timeout,
                                     [&]() LAYBY_REQUIRES(database_.mutex) { return position_ >= position; });
}

Cursor View::get_cursor() const {
  const core::Lock lock{database_.mutex};
  return cursor_;
}

AlertState View::get_alert_state() const {
  const core::Lock lock{database_.mutex};
  return alert_state_;
}

}  // namespace layby::ops
