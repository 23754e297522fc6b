#include <thread>

#include <gmock/gmock.h>
#include <sqlite3.h>

#include "broker/embedded/cleaner.hpp"
#include "broker/embedded/log.hpp"
#include "broker/scan.hpp"
#include "support/brokers.hpp"
#include "support/process.hpp"

namespace layby::broker::embedded {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::ThrowsMessage;

class Embedded : public test::BrokerTest {
 protected:
  /// Appends at `start + delay`. The backend's own cleaner uses the real clock, and so ignores these records.
  void append(Duration delay, const std::vector<Record>& records) {
    store.write([&](Database& database) { append_records(database, records, start + delay); });
  }

  /// offset:key=value of each record of the topic "t".
  [[nodiscard]] std::vector<std::string> read_contents() const {
    std::vector<std::string> lines;
    for (const Record& record : read_all("t")) {
      lines.push_back(std::to_string(record.offset) + ":" + record.key.value_or("") + "=" +
                      record.value.value_or("null"));
    }
    return lines;
  }

  std::filesystem::path file = backend().get_address();
  Store store{file};
  Time start = SystemClock{}.now() + 1h;
};
LAYBY_ON_EMBEDDED(Embedded);

TEST_P(Embedded, ItsFilesArePrivate) {
  using std::filesystem::perms;
  broker().create_topic("t", 1);
  for (const char* suffix : {"", "-wal", "-shm"}) {
    EXPECT_EQ(std::filesystem::status(file.string() + suffix).permissions(), perms::owner_read | perms::owner_write);
  }
}

TEST_P(Embedded, AFileOfAnotherOrNewerFormatIsRefusedUnchanged) {
  const std::filesystem::path other = temp_directory().path() / "other.db";
  const std::filesystem::path newer = temp_directory().path() / "newer.db";
  Database{other}.execute_script("PRAGMA journal_mode = WAL; CREATE TABLE theirs (a)");
  layby::embedded(newer);
  Database{newer}.execute_script("PRAGMA user_version = 2");

  for (const auto& path :
       {other, newer, temp_directory().write("notes", "a shopping list"), temp_directory().write("byte", "\n")}) {
    const std::string before = test::read_file(path);
    EXPECT_THAT([&] { layby::embedded(path); },
                ThrowsMessage<FormatError>(
                    AllOf(HasSubstr(path.filename()), HasSubstr(path == newer ? "format 2" : "not a layby"))));
    EXPECT_TRUE(test::read_file(path) == before) << path;
    EXPECT_FALSE(std::filesystem::exists(path.string() + "-wal"));
  }
}

TEST_P(Embedded, AFileWithAutoVacuumIsRefusedUntilThatIsDisabled) {
  const std::filesystem::path path = temp_directory().path() / "vacuumed.db";
  layby::embedded(path).create_topic("orders", 1);
  ASSERT_EQ(test::run_process({"python3", "-c",
                               "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])", path,
                               "PRAGMA auto_vacuum = FULL; VACUUM"})
                .status,
            0);
  EXPECT_THAT([&] { layby::embedded(path); }, ThrowsMessage<FormatError>(HasSubstr("auto_vacuum")));

  Database{path}.execute_script("PRAGMA auto_vacuum = NONE; VACUUM");
  EXPECT_TRUE(layby::embedded(path).backend()->find_topic("orders"));
}

TEST_P(Embedded, APathThatCannotBeAFileIsRefused) {
  for (const auto& path :
       {temp_directory().path(), temp_directory().path() / "missing" / "a.db", std::filesystem::path{}}) {
    EXPECT_THROW(layby::embedded(path), ConfigError) << path;
  }
}

TEST_P(Embedded, ConcurrentClientsCanCreateOneFile) {
  const std::filesystem::path shared = temp_directory().path() / "shared.db";
  {
    std::array<std::jthread, 8> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread{[&] {
        const Broker client = layby::embedded(shared);
        client.create_topic("t", 1);
        client.produce(std::vector{Record{.topic = "t"}});
      }};
    }
  }
  EXPECT_EQ(test::read_all(layby::embedded(shared), "t").size(), 8);
}

TEST_P(Embedded, AFullDiskIsReportedAndStoresNothing) {
  broker().create_topic("t", 1);
  store.write([](Database& database) { database.execute_script("PRAGMA max_page_count = 40"); });
  const auto exceed_capacity = [&] {
    append(0s, std::vector(10, Record{.topic = "t", .value = std::string(100'000, 'x')}));
  };
  EXPECT_THAT(exceed_capacity, ThrowsMessage<RefusedError>(AllOf(HasSubstr("disk is full"), HasSubstr("not stored"))));
  append(0s, {{.topic = "t", .value = "fits"}});
  EXPECT_THAT(read_contents(), ElementsAre("0:=fits"));
}

TEST_P(Embedded, DamagedRecordsAreRefusedNotSkipped) {
  broker().create_topic("t", 1);
  append(0s, {{.topic = "t", .value = "whole"}});
  store.write([](Database& database) { database.execute("UPDATE chunks SET records = substr(records, 1, 20)"); });
  EXPECT_THAT([&] { std::ignore = read_contents(); }, ThrowsMessage<RefusedError>(HasSubstr("damaged")));
}

TEST_P(Embedded, ARoleWithExhaustedEpochsGetsANewProducerId) {
  const Epoch first = backend().acquire_epoch("role", {})->get_epoch();
  store.write([](Database& database) { database.execute("UPDATE roles SET epoch = 32766"); });
  const Epoch next = backend().acquire_epoch("role", {})->get_epoch();
  EXPECT_GT(next.producer_id, first.producer_id);
  EXPECT_EQ(next.producer_epoch, 0);
}

TEST_P(Embedded, RetentionDeletesOnlyExpiredRecords) {
  backend().create_topic({.name = "t", .retention = 2h});
  append(0h, {{.topic = "t", .value = "old"}});
  append(1h, {{.topic = "t", .value = "new", .timestamp = Time{1s}}});
  clean_partitions(store, start + 150min);
  EXPECT_THAT(read_contents(), ElementsAre("1:=new"));
  EXPECT_EQ(backend().get_bounds({"t", 0}, Isolation::committed).start, 1);
}

TEST_P(Embedded, CompactionKeepsTheLatestOfEachKeyAndTombstonesForADay) {
  backend().create_topic({.name = "t", .compacted = true});
  append(0s, {{"t", "a", "1"}, {"t", "b", "1"}, {"t", "c", "1"}, {"t", "a", "2"}});
  append(1s, {{"t", "b", std::nullopt}});
  clean_partitions(store, start + 30s);
  EXPECT_EQ(read_contents().size(), 5);

  append(2h, {{"t", "c", "too new to count"}});
  clean_partitions(store, start + 2h);
  EXPECT_THAT(read_contents(), ElementsAre("2:c=1", "3:a=2", "4:b=null", "5:c=too new to count"));
  clean_partitions(store, start + 23h);
  EXPECT_THAT(read_contents(), ElementsAre("3:a=2", "4:b=null", "5:c=too new to count"));
  clean_partitions(store, start + 28h);
  EXPECT_THAT(read_contents(), ElementsAre("3:a=2", "5:c=too new to count"));
}

TEST_P(Embedded, TombstoneRetentionStartsAtTheFirstCompaction) {
  backend().create_topic({.name = "t", .compacted = true});
  append(0s, {{"t", "a", "1"}});
  append(1s, {{"t", "a", std::nullopt}});
  clean_partitions(store, start + 100h);
  EXPECT_THAT(read_contents(), ElementsAre("1:a=null"));
  append(101h, {{"t", "b", std::nullopt}});
  clean_partitions(store, start + 123h);
  EXPECT_THAT(read_contents(), ElementsAre("1:a=null", "2:b=null"));
  clean_partitions(store, start + 126h);
  EXPECT_THAT(read_contents(), ElementsAre("2:b=null"));
}

TEST_P(Embedded, ABusyTopicIsCompactedEarlyByConcurrentCleaners) {
  backend().create_topic({.name = "t", .compacted = true});
  std::vector<Record> records(30'000, {.topic = "t", .value = std::string(200, 'x')});
  for (std::size_t i = 0; i < records.size(); ++i) records[i].key = std::to_string(i % 100);
  append(0s, records);
  {
    Store other{file};
    const std::jthread concurrent_cleaner{[&] { clean_partitions(other, start + 2min); }};
    clean_partitions(store, start + 2min);
  }
  const std::vector<Record> remaining_records = read_all("t");
  ASSERT_EQ(remaining_records.size(), 100);
  EXPECT_EQ(remaining_records.front().offset, 29'900);
}

TEST_P(Embedded, DeletedRecordsAreOverwrittenAndReadersStillReachTheEnd) {
  backend().create_topic({.name = "t", .compacted = true});
  append(0s, {{"t", "customer", "a home address"}, {"t", "customer", std::nullopt}});
  clean_partitions(store, start + 2h);
  clean_partitions(store, start + 28h);
  EXPECT_THAT(read_contents(), IsEmpty());
  EXPECT_EQ(backend().get_bounds({"t", 0}, Isolation::committed).end, 2);
  Database{file}.execute_script("PRAGMA wal_checkpoint(TRUNCATE)");
  EXPECT_TRUE(
      testing::Value(test::run_process({"cat", file}).out, AllOf(HasSubstr("SQLite"), Not(HasSubstr("home address")))));
}

/// Deleting most rows makes SQLite rebalance its pages, which leaves copies of the moved rows in their unallocated
/// space.
class EmbeddedErasure : public Embedded {
 protected:
  static constexpr int record_count = 6000;

  EmbeddedErasure() { backend().create_topic({.name = "t", .compacted = true}); }

  static std::string get_category(int index) { return index % 20 == 1 ? "kept" : index % 5 == 0 ? "secret" : "filler"; }

  /// Stores each record in a row of its own.
  static void append_small_chunks(Database& database, Time now) {
    for (int index = 0; index < record_count; ++index) {
      const std::string value = get_category(index) + std::string(40 + index * 37 % 200, '.');
      append_records(database, std::vector<Record>{{"t", std::to_string(index), value}}, now);
    }
  }

  void append_tombstones(Duration delay, std::string_view category) {
    std::vector<Record> tombstones;
    for (int index = 0; index < record_count; ++index) {
      if (get_category(index) == category) tombstones.push_back({"t", std::to_string(index), std::nullopt});
    }
    append(delay, tombstones);
  }

  /// In a child process, since closing a descriptor of the file would release this process's SQLite locks.
  [[nodiscard]] bool is_in_file(std::string_view text) const {
    return test::run_process({"cat", file, file.string() + "-wal"}).out.contains(text);
  }
};
LAYBY_ON_EMBEDDED(EmbeddedErasure);

TEST_P(EmbeddedErasure, CompactionLeavesNoCopyOfARecordThatWasMovedBetweenPages) {
  store.write([&](Database& database) { append_small_chunks(database, start); });
  append_tombstones(1s, "filler");
  clean_partitions(store, start + 2h);
  append_tombstones(2h, "secret");
  clean_partitions(store, start + 4h);
  EXPECT_FALSE(is_in_file("secret"));
  EXPECT_FALSE(is_in_file("filler"));
  EXPECT_TRUE(is_in_file("kept"));
}

TEST_P(EmbeddedErasure, CompactionRemovesCopiesThatAnotherSqliteClientLeft) {
  store.write([&](Database& database) { append_small_chunks(database, start); });
  sqlite3* handle = nullptr;
  ASSERT_EQ(sqlite3_open(file.c_str(), &handle), SQLITE_OK);
  const char* deletion =
      "PRAGMA secure_delete = ON; DELETE FROM chunks WHERE instr(records, CAST('filler' AS BLOB));"
      "DELETE FROM chunks WHERE instr(records, CAST('secret' AS BLOB)); PRAGMA wal_checkpoint(TRUNCATE)";
  EXPECT_EQ(sqlite3_exec(handle, deletion, nullptr, nullptr, nullptr), SQLITE_OK);
  sqlite3_close(handle);
  ASSERT_TRUE(is_in_file("secret"));

  clean_partitions(store, start + 2h);
  EXPECT_FALSE(is_in_file("secret"));
  EXPECT_EQ(read_all("t").size(), record_count / 20);
  store.read([](Database& database) {
    auto result = database.query("PRAGMA integrity_check");
    ASSERT_TRUE(result.step());
    EXPECT_EQ(result.get_bytes(0), "ok");
  });
}

}  // namespace
}  // namespace layby::broker::embedded
