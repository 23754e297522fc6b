#include "core/sqlite.hpp"

#include <functional>
#include <map>

#include <sqlite3.h>

#include "core/sqlite_scrub.hpp"

namespace layby::core::sqlite {
namespace {

void check_result(sqlite3* database, int code) {
  if (code != SQLITE_OK) throw SqliteError(code & 0xff, sqlite3_errmsg(database));
}

void check_result(sqlite3_stmt* statement, int code) { check_result(sqlite3_db_handle(statement), code); }

// SQLite binds a null pointer as NULL, whatever the length.
const char* get_non_null_data(std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); }

}  // namespace

void Rows::StatementResetter::operator()(sqlite3_stmt* statement) const { sqlite3_reset(statement); }

bool Rows::step() {
  const int code = sqlite3_step(statement_.get());
  if (code != SQLITE_ROW && code != SQLITE_DONE) check_result(statement_.get(), code);
  return code == SQLITE_ROW;
}

bool Rows::is_null(int column) const { return sqlite3_column_type(statement_.get(), column) == SQLITE_NULL; }

std::int64_t Rows::get_integer(int column) const { return sqlite3_column_int64(statement_.get(), column); }

std::string_view Rows::get_bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

void Rows::bind(int index, std::int64_t value) {
  check_result(statement_.get(), sqlite3_bind_int64(statement_.get(), index, value));
}

void Rows::bind(int index, std::string_view text) {
  check_result(statement_.get(), sqlite3_bind_text64(statement_.get(), index, get_non_null_data(text), text.size(),
                                                     SQLITE_STATIC, SQLITE_UTF8));
}

void Rows::bind(int index, Blob blob) {
  check_result(statement_.get(), sqlite3_bind_blob64(statement_.get(), index, get_non_null_data(blob.bytes),
                                                     blob.bytes.size(), SQLITE_STATIC));
}

void Rows::bind(int index, std::nullopt_t) {
  check_result(statement_.get(), sqlite3_bind_null(statement_.get(), index));
}

struct Database::Connection {
  sqlite3* handle = nullptr;
  std::map<std::string, sqlite3_stmt*, std::less<>> statements;

  ~Connection() {
    for (const auto& [sql, statement] : statements) sqlite3_finalize(statement);
    sqlite3_close(handle);
  }
};

Database::Database(const std::string& path) : connection_(std::make_unique<Connection>()) {
  const int code =
      sqlite3_open_v2(path.c_str(), &connection_->handle,
                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, get_scrubbing_vfs());
  check_result(get_handle(), code);
}

Database::Database(Database&&) noexcept = default;
Database& Database::operator=(Database&&) noexcept = default;
Database::~Database() = default;

sqlite3* Database::get_handle() const { return connection_->handle; }

void Database::execute_script(const std::string& sql) {
  check_result(get_handle(), sqlite3_exec(get_handle(), sql.c_str(), nullptr, nullptr, nullptr));
}

sqlite3_stmt* Database::prepare(std::string_view sql) {
  if (const auto cached = connection_->statements.find(sql); cached != connection_->statements.end()) {
    return cached->second;
  }
  sqlite3_stmt* statement = nullptr;
  check_result(get_handle(), sqlite3_prepare_v3(get_handle(), sql.data(), static_cast<int>(sql.size()),
                                                SQLITE_PREPARE_PERSISTENT, &statement, nullptr));
  connection_->statements.emplace(sql, statement);
  return statement;
}

Transaction::Transaction(Database& database, Mode mode) : database_(database) {
  database_.execute(mode == Mode::write ? "BEGIN IMMEDIATE" : "BEGIN");
}

Transaction::~Transaction() {
  if (sqlite3_get_autocommit(database_.get_handle()) == 0) {
    sqlite3_exec(database_.get_handle(), "ROLLBACK", nullptr, nullptr, nullptr);
  }
}

void Transaction::commit() { database_.execute("COMMIT"); }

}  // namespace layby::core::sqlite
