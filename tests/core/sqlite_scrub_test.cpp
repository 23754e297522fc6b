#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include <gtest/gtest.h>
#include <sqlite3.h>

#include "core/sqlite.hpp"

namespace layby::core::sqlite {
namespace {

/// The contents of this process's open files that have no name, such as SQLite's temporary files.
std::string read_temp_files() {
  std::string bytes;
  for (const auto& descriptor : std::filesystem::directory_iterator{"/proc/self/fd"}) {
    if (!descriptor.is_regular_file() || descriptor.hard_link_count() > 0) continue;
    std::ifstream file{descriptor.path(), std::ios::binary};
    bytes.append(std::istreambuf_iterator<char>{file}, {});
  }
  return bytes;
}

TEST(SqliteScrub, ATemporaryDatabaseKeepsNoCopyOfADeletedRowOrIndexEntry) {
  Database database{""};
  database.execute_script(R"(
PRAGMA journal_mode = OFF; PRAGMA secure_delete = ON; PRAGMA cache_size = 10;
CREATE TABLE entries (id INTEGER PRIMARY KEY, name TEXT);
CREATE INDEX by_name ON entries (name);
WITH RECURSIVE ids (id) AS (SELECT 0 UNION ALL SELECT id + 1 FROM ids WHERE id < 6000)
INSERT INTO entries SELECT id, (id * 7919 % 6007) || iif(id % 20 = 1, 'kept', id % 5 = 0, 'secret', 'filler') ||
  printf('%.*c', id * 37 % 200, '.') FROM ids;
DELETE FROM entries WHERE name LIKE '%filler%';
DELETE FROM entries WHERE name LIKE '%secret%')");
  ASSERT_EQ(sqlite3_db_cacheflush(database.get_handle()), SQLITE_OK);

  const std::string bytes = read_temp_files();
  EXPECT_TRUE(bytes.contains("kept"));
  EXPECT_FALSE(bytes.contains("secret"));
  EXPECT_FALSE(bytes.contains("filler"));
}

}  // namespace
}  // namespace layby::core::sqlite
