#include "broker/embedded/store.hpp"

#include <cerrno>
#include <chrono>
#include <format>
#include <optional>
#include <system_error>
#include <thread>

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>

#include "broker/embedded/lock_holder.hpp"
#include "core/auto_reset_event.hpp"
#include "core/sqlite_scrub.hpp"
#include "core/text.hpp"

namespace layby::broker::embedded {
namespace {

using namespace std::chrono_literals;
using core::sqlite::SqliteError;
using core::sqlite::Transaction;

constexpr std::int64_t application_id = 0x4c415942;  // "LAYB"
constexpr std::int64_t format_version = 1;
constexpr std::size_t max_idle_readers = 4;
constexpr auto lock_timeout = 10s;

constexpr std::string_view schema = R"(
CREATE TABLE topics (
  name TEXT PRIMARY KEY, id TEXT NOT NULL, partitions INTEGER NOT NULL,
  compacted INTEGER NOT NULL, retention_ms INTEGER) STRICT;
CREATE TABLE partitions (
  id INTEGER PRIMARY KEY AUTOINCREMENT, topic TEXT NOT NULL REFERENCES topics ON DELETE CASCADE,
  number INTEGER NOT NULL, start_offset INTEGER NOT NULL DEFAULT 0, end_offset INTEGER NOT NULL DEFAULT 0,
  clean_offset INTEGER NOT NULL DEFAULT 0, clean_bytes INTEGER NOT NULL DEFAULT 0, tombstone_at INTEGER,
  UNIQUE (topic, number)) STRICT;
CREATE TABLE chunks (
  partition INTEGER NOT NULL REFERENCES partitions ON DELETE CASCADE, end_offset INTEGER NOT NULL,
  appended_at INTEGER NOT NULL, max_timestamp INTEGER NOT NULL, records BLOB NOT NULL,
  UNIQUE (partition, end_offset)) STRICT;
CREATE TABLE roles (
  producer_id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, epoch INTEGER NOT NULL) STRICT;
CREATE TABLE group_offsets (
  partition INTEGER NOT NULL REFERENCES partitions ON DELETE CASCADE, name TEXT NOT NULL, next_offset INTEGER NOT NULL,
  writer TEXT NOT NULL, PRIMARY KEY (partition, name)) STRICT;
)";

// SQLite's own handler sleeps for up to 100 ms at a time, which is too long for a short lease.
int wait_for_lock(void* /*unused*/, int attempts) {
  constexpr auto pause = 500us;
  std::this_thread::sleep_for(pause);
  return attempts < lock_timeout / pause ? 1 : 0;
}

std::int64_t read_pragma(Database& database, std::string_view name) {
  auto rows = database.query(std::format("PRAGMA {}", name));
  rows.step();
  return rows.get_integer(0);
}

// Changing the mode upgrades a lock, for which SQLite does not wait.
void enable_wal(Database& database) {
  for (int attempts = 0;; ++attempts) {
    try {
      database.execute_script("PRAGMA journal_mode = WAL");
      return;
    } catch (const SqliteError& error) {
      if (error.result_code() != SQLITE_BUSY || attempts == 1000) throw;
      std::this_thread::sleep_for(5ms);
    }
  }
}

std::string format_path(const std::filesystem::path& file) { return core::escape_control_chars(file.string()); }

[[noreturn]] void throw_unknown_format(const std::filesystem::path& file) {
  throw FormatError(
      std::format("{} is not a layby data file, and was not changed; use another file", format_path(file)));
}

std::filesystem::path create_private_file(const std::filesystem::path& file) {
  // Not open(): closing any descriptor of a file drops the locks that SQLite holds on it in this process.
  if (mknod(file.c_str(), S_IFREG | S_IRUSR | S_IWUSR, 0) != 0 && errno != EEXIST) {
    const std::string cause = std::generic_category().message(errno);
    throw ConfigError(
        std::format("cannot create the data file '{}': {}; use a writable directory", format_path(file), cause));
  }
  if (!std::filesystem::is_regular_file(file)) {
    throw ConfigError(std::format("'{}' is not a file; specify a data file, such as layby.db", format_path(file)));
  }
  return std::filesystem::canonical(file);
}

}  // namespace

Store::Store(const std::filesystem::path& file) : file_(create_private_file(file)) {
  try {
    const core::Lock lock{writer_mutex_};
    writer_ = std::make_unique<Database>(connect());
    initialize_file();
  } catch (const SqliteError& error) {
    throw_broker_error(error, false);
  }
}

Database Store::connect() const {
  Database database{file_.string()};
  sqlite3_busy_handler(database.get_handle(), wait_for_lock, nullptr);
  // secure_delete, so that deleted rows are overwritten.
  database.execute_script(
      "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA cache_size = -1024;"
      "PRAGMA journal_size_limit = 33554432");
  return database;
}

void Store::initialize_file() {
  Database& database = *writer_;
  if (std::filesystem::is_empty(file_)) {
    database.execute_script("PRAGMA page_size = 8192");
    Transaction creation{database, Transaction::Mode::write};
    if (std::filesystem::is_empty(file_)) {
      database.execute_script(std::format("PRAGMA application_id = {}; PRAGMA user_version = {}; {}", application_id,
                                          format_version, schema));
      creation.commit();
    }
  }
  if (read_pragma(database, "application_id") != application_id) throw_unknown_format(file_);
  if (const std::int64_t version = read_pragma(database, "user_version"); version != format_version) {
    throw FormatError(std::format("{} has format {}, and this layby supports only format {}; use a newer layby",
                                  format_path(file_), version, format_version));
  }
  // Pointer-map pages look like b-tree pages, so zeroing unused page space would damage them.
  if (read_pragma(database, "auto_vacuum") != 0) {
    throw FormatError(
        std::format("{} has auto_vacuum enabled; run 'PRAGMA auto_vacuum = NONE; VACUUM' on it", format_path(file_)));
  }
  enable_wal(database);
}

void Store::read(const Work& work) {
  try {
    core::Lock lock{readers_mutex_};
    std::optional<Database> database;
    if (!idle_readers_.empty()) {
      database = std::move(idle_readers_.back());
      idle_readers_.pop_back();
    }
    lock.unlock();

    if (!database) database = connect();
    {
      Transaction snapshot{*database, Transaction::Mode::read};
      work(*database);
      snapshot.commit();
    }

    lock.lock();
    if (idle_readers_.size() < max_idle_readers) idle_readers_.push_back(std::move(*database));
  } catch (const SqliteError& error) {
    throw_broker_error(error, false);
  }
}

void Store::write(const Work& work) {
  bool is_committing = false;
  try {
    const core::Lock lock{writer_mutex_};
    Transaction transaction{*writer_, Transaction::Mode::write};
    work(*writer_);
    is_committing = true;
    transaction.commit();
  } catch (const SqliteError& error) {
    throw_broker_error(error, is_committing);
  }
  utimensat(AT_FDCWD, file_.c_str(), nullptr, 0);
}

bool Store::try_truncate_wal() try {
  Database database = connect();
  // Waiting for a reader would block every writer.
  sqlite3_busy_handler(database.get_handle(), nullptr, nullptr);
  auto result = database.query("PRAGMA wal_checkpoint(TRUNCATE)");
  return result.step() && result.get_integer(0) == 0;
} catch (const SqliteError& error) {
  if (error.result_code() != SQLITE_BUSY) throw_broker_error(error, false);
  return false;
}

void Store::scrub_once(const std::stop_token& stop) try {
  using core::sqlite::ScrubResult;
  constexpr int pages_per_step = 256;
  if (is_scrubbed_) return;
  Database database = connect();
  // The pause lets checkpoints run between the steps.
  for (std::int64_t page_index = 0; !is_scrubbed_ && core::sleep_for(2ms, stop);) {
    const ScrubResult result = core::sqlite::scrub_pages(database, page_index, pages_per_step);
    if (result == ScrubResult::scrubbed) page_index += pages_per_step;
    if (result == ScrubResult::end_of_file) is_scrubbed_ = true;
  }
} catch (const SqliteError& error) {
  throw_broker_error(error, false);
}

void Store::throw_broker_error(const SqliteError& error, bool is_committing) const {
  const std::string cause = std::format("{}: {}", format_path(file_), error.what());
  switch (error.result_code()) {
    case SQLITE_NOTADB:
      throw_unknown_format(file_);
    case SQLITE_CORRUPT:
      throw RefusedError(cause + "; restore the file from a backup");
    case SQLITE_FULL:
      throw RefusedError(cause + ", so this write was not stored; free some space on that disk");
    case SQLITE_READONLY:
    case SQLITE_CANTOPEN:
    case SQLITE_PERM:
      throw RefusedError(cause + "; this user must be able to write to the file and its directory");
    case SQLITE_BUSY:
      if (const auto pid = find_write_lock_holder(file_)) {
        throw BrokerError(std::format("{} for 10 s by process {}; resume or end that process", cause, *pid));
      }
      throw BrokerError(cause + " for 10 s; resume or end the stopped process that is writing to it");
    default:
      if (is_committing) throw UnknownOutcomeError(cause + ", so the write may be stored or not; check the disk");
      throw BrokerError(cause + "; check the disk and its free space");
  }
}

}  // namespace layby::broker::embedded
