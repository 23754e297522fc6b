#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "layby/error.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace layby::core::sqlite {

class SqliteError : public Error {
 public:
  SqliteError(int result_code, const std::string& message) : Error(message), result_code_(result_code) {}
  /// SQLite's primary result code.
  [[nodiscard]] int result_code() const { return result_code_; }

 private:
  int result_code_;
};

/// Binds as a BLOB, where a plain string binds as TEXT.
struct Blob {
  std::string_view bytes;
};

/// One execution of a statement. Bound strings must outlive it; column views are valid until the next step.
class Rows {
 public:
  explicit Rows(sqlite3_stmt* statement) : statement_(statement) {}

  /// Moves to the next row, and returns false after the last.
  bool step();
  [[nodiscard]] bool is_null(int column) const;
  [[nodiscard]] std::int64_t get_integer(int column) const;
  [[nodiscard]] std::string_view get_bytes(int column) const;

  void bind(int index, std::int64_t value);
  void bind(int index, std::string_view text);
  void bind(int index, Blob blob);
  void bind(int index, std::nullopt_t);
  template <class T>
  void bind(int index, const std::optional<T>& value) {
    value ? bind(index, *value) : bind(index, std::nullopt);
  }

 private:
  struct StatementResetter {
    void operator()(sqlite3_stmt* statement) const;
  };
  std::unique_ptr<sqlite3_stmt, StatementResetter> statement_;
};

/// A connection with a cache of prepared statements. Not thread-safe. Every method throws SqliteError.
class Database {
 public:
  /// An empty path creates a temporary database, which is deleted when the connection or its process ends.
  explicit Database(const std::string& path);
  Database(Database&&) noexcept;
  Database& operator=(Database&&) noexcept;
  ~Database();

  /// Runs statements that have no parameters.
  void execute_script(const std::string& sql);

  /// At most one Rows may exist for the same `sql`.
  template <class... Args>
  [[nodiscard]] Rows query(std::string_view sql, const Args&... args) {
    Rows rows{prepare(sql)};
    [[maybe_unused]] int index = 0;
    (rows.bind(++index, args), ...);
    return rows;
  }

  template <class... Args>
  void execute(std::string_view sql, const Args&... args) {
    query(sql, args...).step();
  }

  [[nodiscard]] sqlite3* get_handle() const;

 private:
  sqlite3_stmt* prepare(std::string_view sql);

  struct Connection;
  std::unique_ptr<Connection> connection_;
};

/// Rolls back unless committed.
class Transaction {
 public:
  enum class Mode { read, write };

  Transaction(Database& database, Mode mode);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  void commit();

 private:
  Database& database_;
};

}  // namespace layby::core::sqlite
