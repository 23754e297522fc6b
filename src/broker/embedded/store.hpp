#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "core/mutex.hpp"
#include "core/sqlite.hpp"

namespace layby::broker::embedded {

using core::sqlite::Database;

/// Owns the connections to the SQLite file, checks its format, and converts SQLite errors to BrokerErrors. Thread-safe.
class Store {
 public:
  using Work = std::function<void(Database&)>;

  /// Creates the file if it is missing. Throws FormatError, and changes nothing, if it has another or a newer format.
  explicit Store(const std::filesystem::path& file);

  [[nodiscard]] const std::filesystem::path& get_path() const { return file_; }

  /// Runs `work` on one snapshot. It never waits for a writer.
  void read(const Work& work);

  /// Runs `work` in one transaction, which is on disk on return, and then notifies every process's Watcher.
  void write(const Work& work);

  /// Truncates the write-ahead log, which contains old page versions. Returns false immediately if the file is in use.
  bool try_truncate_wal();

  /// Zeroes the copies of deleted rows that another SQLite client or an older layby left in the file's pages. After one
  /// complete pass it does nothing. It blocks no reader or writer.
  void scrub_once(const std::stop_token& stop);

 private:
  [[nodiscard]] Database connect() const;
  void initialize_file() LAYBY_REQUIRES(writer_mutex_);
  [[noreturn]] void throw_broker_error(const core::sqlite::SqliteError& error, bool is_committing) const;

  std::filesystem::path file_;
  std::atomic<bool> is_scrubbed_ = false;
  core::Mutex writer_mutex_;
  std::unique_ptr<Database> writer_ LAYBY_GUARDED_BY(writer_mutex_);
  core::Mutex readers_mutex_;
  std::vector<Database> idle_readers_ LAYBY_GUARDED_BY(readers_mutex_);
};

}  // namespace layby::broker::embedded
