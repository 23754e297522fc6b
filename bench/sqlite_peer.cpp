// Usage: sqlite_peer insert FILE LINES | sqlite_peer print FILE | sqlite_peer scan FILE RECORDS
// Plain SQLite with a row for each record, and none of layby's code. `insert` stores lines of KEY:VALUE as durably as
// layby does, `print` writes them out again, and `scan` only reads them and prints its counts.

#include <cstdio>
#include <fstream>
#include <print>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <sqlite3.h>

#include "record_counter.hpp"

namespace {

void check_result(int expected, int code) {
  if (code != expected) throw std::runtime_error(sqlite3_errstr(code));
}

void execute(sqlite3* database, const char* sql) {
  check_result(SQLITE_OK, sqlite3_exec(database, sql, nullptr, nullptr, nullptr));
}

void insert(sqlite3* database, const std::string& path) {
  execute(database,
          "PRAGMA page_size = 8192; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
          "CREATE TABLE records (offset INTEGER PRIMARY KEY, key BLOB, value BLOB); BEGIN");
  sqlite3_stmt* row = nullptr;
  check_result(SQLITE_OK, sqlite3_prepare_v2(database, "INSERT INTO records VALUES (?, ?, ?)", -1, &row, nullptr));
  std::ifstream lines{path};
  std::int64_t offset = 0;
  for (std::string line; std::getline(lines, line);) {
    const std::size_t colon = line.find(':');
    sqlite3_bind_int64(row, 1, offset);
    sqlite3_bind_blob64(row, 2, line.data(), colon, SQLITE_STATIC);
    sqlite3_bind_blob64(row, 3, line.data() + colon + 1, line.size() - colon - 1, SQLITE_STATIC);
    check_result(SQLITE_DONE, sqlite3_step(row));
    sqlite3_reset(row);
    if (++offset % 20'000 == 0) execute(database, "COMMIT; BEGIN");
  }
  sqlite3_finalize(row);
  execute(database, "COMMIT");
}

template <class Visit>
void for_each_record(sqlite3* database, const Visit& visit) {
  sqlite3_stmt* rows = nullptr;
  check_result(SQLITE_OK, sqlite3_prepare_v2(database, "SELECT offset, key, value FROM records", -1, &rows, nullptr));
  const auto bytes = [&](int column) {
    const auto* data = static_cast<const char*>(sqlite3_column_blob(rows, column));
    return std::string_view{data, static_cast<std::size_t>(sqlite3_column_bytes(rows, column))};
  };
  while (sqlite3_step(rows) == SQLITE_ROW) visit(sqlite3_column_int64(rows, 0), bytes(1), bytes(2));
  check_result(SQLITE_OK, sqlite3_finalize(rows));
}

void print(sqlite3* database) {
  std::string text;
  const auto flush = [&] {
    std::fwrite(text.data(), 1, text.size(), stdout);
    text.clear();
  };
  for_each_record(database, [&](std::int64_t, std::string_view key, std::string_view value) {
    text.append(key).append(1, ':').append(value).append(1, '\n');
    if (text.size() >= 256 * 1024) flush();
  });
  flush();
}

void scan(sqlite3* database, std::uint64_t records) {
  layby::bench::RecordCounter counter{records};
  for_each_record(database, [&](std::int64_t offset, std::string_view, std::string_view) { counter.add(offset); });
  std::println("{{{}}}", counter.format_json_fields());
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> args{argv + 1, argv + argc};
  sqlite3* database = nullptr;
  check_result(SQLITE_OK, sqlite3_open_v2(args.at(1).c_str(), &database,
                                          SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr));
  if (args.at(0) == "insert") {
    insert(database, args.at(2));
  } else if (args.at(0) == "print") {
    print(database);
  } else {
    scan(database, std::stoull(args.at(2)));
  }
  check_result(SQLITE_OK, sqlite3_close(database));
}
