#include <thread>

#include <gmock/gmock.h>

#include "broker/partitioner.hpp"
#include "broker/scan.hpp"
#include "core/auto_reset_event.hpp"
#include "support/brokers.hpp"
#include "support/wait.hpp"

namespace layby::broker {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using test::make_unique_name;
using test::wait_until;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

class Contract : public test::BrokerTest {
 protected:
  [[nodiscard]] Record make_record(std::string value) const {
    return {.topic = topic, .key = "key", .value = std::move(value)};
  }

  [[nodiscard]] std::vector<Record> make_numbered_records(int count, const std::string& padding = "") const {
    std::vector<Record> records;
    records.reserve(count);
    for (int i = 0; i < count; ++i) records.push_back(make_record(std::to_string(i) + padding));
    return records;
  }

  [[nodiscard]] std::vector<std::string> read_values(const std::string& name) const {
    std::vector<std::string> stored_values;
    for (const Record& stored : read_all(name)) stored_values.push_back(stored.value.value());
    return stored_values;
  }

  /// Reads one offset, so that an error of the cursor is thrown.
  void scan_from(const TopicPartition& from_partition, Offset from) const {
    scan(*backend().create_reader({}), from_partition, {from, from + 1}, [](const RecordView&) { return true; });
  }

  std::string topic = make_topic();
  TopicPartition partition{topic, 0};
  std::string role = make_unique_name("role");
};
#ifdef LAYBY_SIMULATED
LAYBY_ON_BROKERS(Contract, test::BrokerKind::simulated);
#else
LAYBY_ON_BOTH_BROKERS(Contract);
#endif

TEST_P(Contract, RecordsAreReadInOrderAtTheirOffsets) {
  const std::vector<Record> written = make_numbered_records(50'000, std::string(200, '.'));
  const std::vector<Offset> offsets = backend().append(written);
  const std::vector<Record> stored = read_all(topic);
  ASSERT_EQ(stored.size(), written.size());
  for (std::size_t i = 0; i < stored.size(); ++i) {
    ASSERT_EQ(stored[i].value, written[i].value);
    ASSERT_EQ(stored[i].offset, i);
    ASSERT_EQ(offsets[i], i);
  }
}

TEST_P(Contract, NullEmptyAndBinaryValuesArePreserved) {
  const std::vector<std::optional<std::string>> samples{std::nullopt, "", "\0\xff\n"s};
  std::vector<Record> written;
  for (const auto& key : samples) {
    for (const auto& value : samples) {
      Record& next = written.emplace_back(Record{.topic = topic, .key = key, .value = value, .partition = 0});
      next.offset = std::ssize(written) - 1;
      next.timestamp = SystemClock{}.now() - 1h;
      if (key) next.headers = {{"twice", value}, {"twice", key}, {"", "no name"}, {"\xff", "odd name"}};
    }
  }
  backend().append(written);
  EXPECT_EQ(read_all(topic), written);
}

TEST_P(Contract, KeysArePartitionedAsInTheJavaProducer) {
  const std::string multi_partition_topic = make_topic(7);
  std::vector<Record> written{{.topic = multi_partition_topic, .key = ""}};
  for (int i = 0; i < 100; ++i) written.push_back({.topic = multi_partition_topic, .key = std::to_string(i)});
  backend().append(written);
  const std::vector<Record> stored = read_all(multi_partition_topic);
  ASSERT_EQ(stored.size(), written.size());
  for (const Record& element : stored) EXPECT_EQ(element.partition, get_key_partition(*element.key, 7));
  // murmur2("foobar") is -790332482 in Kafka's Java client.
  EXPECT_EQ(get_key_partition("foobar", 1000), (-790332482 & 0x7fffffff) % 1000);
}

TEST_P(Contract, ThreadsShareOneConnection) {
  {
    std::vector<std::jthread> threads;
    for (const char* name : {"a", "b", "c", "d"}) {
      threads.emplace_back([this, name] {
        for (int i = 0; i < 25; ++i) backend().append(std::vector{make_record(name), make_record(name)});
      });
    }
  }
  EXPECT_EQ(read_all(topic).size(), 200);
}

TEST_P(Contract, ACursorIsWokenByAnotherConnection) {
  core::AutoResetEvent ready;
  const auto reader = backend().create_reader({});
  const auto cursor = reader->open(partition, 0, [&] { ready.notify(); });
  const Broker other = connect();
  for (int i = 0; i < 5; ++i) {
    EXPECT_EQ(cursor->poll(), nullptr);
    other.produce(std::vector{make_record(std::to_string(i))});
    std::shared_ptr<const Batch> batch;
    while (!batch) {
      ASSERT_TRUE(ready.wait_for(60s));
      batch = cursor->poll();
    }
    EXPECT_EQ(batch->records.at(0).value, std::to_string(i));
    EXPECT_EQ(batch->next_offset, i + 1);
  }
}

TEST_P(Contract, ABatchOutlivesItsReader) {
  backend().append(make_numbered_records(1));
  std::shared_ptr<const Batch> batch;
  {
    const auto reader = backend().create_reader({});
    const auto cursor = reader->open(partition, 0, [] {});
    ASSERT_TRUE(wait_until([&] { return (batch = cursor->poll()) != nullptr; }));
  }
  EXPECT_EQ(batch->records.at(0).value, "0");
}

TEST_P(Contract, APartitionCanBeReopenedAtAnyOffset) {
  backend().acquire_epoch(role, {})->commit(make_numbered_records(30'000));
  const auto reader = backend().create_reader({.poll_timeout = 10ms});
  for (const Offset from : {29'990, 3, 15'000, 0}) {
    Offset expected = from;
    scan(*reader, partition, {from, 30'000}, [&](const RecordView& element) { return element.offset == expected++; });
    EXPECT_EQ(expected, 30'000);
  }
}

TEST_P(Contract, AnUnpolledCursorBlocksNoOther) {
  const std::string unpolled_topic = make_topic();
  backend().append(std::vector(50'000, Record{.topic = unpolled_topic, .value = std::string(200, 'x')}));
  const auto reader = backend().create_reader({});
  const auto unpolled_cursor = reader->open({unpolled_topic, 0}, 0, [] {});
  backend().append(make_numbered_records(50'000));
  int record_count = 0;
  scan(*reader, partition, {0, 50'000}, [&](const RecordView&) { return ++record_count > 0; });
  EXPECT_EQ(record_count, 50'000);
}

TEST_P(Contract, ACommitSpansTopics) {
  const std::string other = make_topic();
  const auto writer = backend().acquire_epoch(role, {});
  EXPECT_THAT(writer->commit(std::vector{make_record("a"), Record{.topic = other, .value = "b"}, make_record("c")}),
              ElementsAre(0, 0, 1));
  const Offset later = writer->commit(std::vector{make_record("d")}).at(0);
  EXPECT_THAT(read_values(topic), ElementsAre("a", "c", "d"));
  EXPECT_THAT(read_values(other), ElementsAre("b"));
  EXPECT_EQ(read_all(topic).back().offset, later);
}

TEST_P(Contract, ACommitOfManyBatchesKeepsEachPartitionsOrder) {
  const std::array topics{topic, make_topic()};
  std::vector<Record> records;
  std::array<std::vector<std::string>, 2> expected;
  std::vector<Offset> offsets;
  for (std::size_t i = 0; i < 1000; ++i) {
    const std::size_t topic_index = i % 3 == 0 ? 1 : 0;
    offsets.push_back(std::ssize(expected[topic_index]));
    expected[topic_index].push_back(std::to_string(i) + std::string(i % 400 == 0 ? 300'000 : 1000, '.'));
    records.push_back({.topic = topics[topic_index], .value = expected[topic_index].back(), .partition = 0});
  }
  EXPECT_EQ(backend().acquire_epoch(role, {})->commit(records), offsets);
  EXPECT_TRUE(read_values(topics[0]) == expected[0]);
  EXPECT_TRUE(read_values(topics[1]) == expected[1]);
}

TEST_P(Contract, AFailedCommitStoresNothingAndInvalidatesItsWriter) {
  const auto writer = backend().acquire_epoch(role, {});
  // Enough that Kafka has stored some of them before it sees the one that is too large.
  std::vector<Record> records = make_numbered_records(20, std::string(500'000, '.'));
  records.push_back({.topic = make_topic(), .value = std::string(2'000'000, 'x')});
  EXPECT_THAT([&] { writer->commit(records); }, ThrowsMessage<RefusedError>(HasSubstr("too large")));
  EXPECT_THROW(writer->commit(std::vector{make_record("late")}), FencedError);

  backend().acquire_epoch(role, {})->commit(std::vector{make_record("successor")});
  EXPECT_THAT(read_values(topic), ElementsAre("successor"));
}

TEST_P(Contract, ADryRunReportsARejectionAndCommitsNothing) {
  const auto writer = backend().create_dry_run_writer(role);
  EXPECT_EQ(writer->find_rejection_reason(make_numbered_records(2)), std::nullopt);
  const std::vector records{make_record("small"), make_record(std::string(2'000'000, 'x'))};
  EXPECT_THAT(writer->find_rejection_reason(records), testing::Optional(HasSubstr("too large")));
  backend().append(std::vector{make_record("later")});
  EXPECT_THAT(read_values(topic), ElementsAre("later"));
}

TEST_P(Contract, AStaleEpochIsFencedAndDoesNotAffectItsSuccessor) {
  const auto old_writer = backend().acquire_epoch(role, {});
  old_writer->commit(std::vector{make_record("old")});
  const Broker other = connect();
  const auto successor = other.backend()->acquire_epoch(role, {});
  EXPECT_EQ(successor->get_epoch().producer_id, old_writer->get_epoch().producer_id);
  EXPECT_GT(successor->get_epoch().producer_epoch, old_writer->get_epoch().producer_epoch);

  EXPECT_THROW(old_writer->commit(std::vector{make_record("zombie")}), FencedError);
  successor->commit(std::vector{make_record("new")});
  EXPECT_THAT(read_values(topic), ElementsAre("old", "new"));
}

TEST_P(Contract, AnyClientCanQueryTheCurrentEpoch) {
  EXPECT_EQ(backend().find_current_epoch(role), std::nullopt);
  for (int i = 0; i < 2; ++i) {
    const auto writer = backend().acquire_epoch(role, {});
    EXPECT_EQ(backend().find_current_epoch(role), writer->get_epoch());
    writer->commit(make_numbered_records(1));
    EXPECT_EQ(connect().backend()->find_current_epoch(role), writer->get_epoch());
  }
}

TEST_P(Contract, RolesDoNotFenceEachOther) {
  const auto first = backend().acquire_epoch(role, {});
  const auto second = backend().acquire_epoch(role + " é'\"", {});
  first->commit(std::vector{make_record("a")});
  second->commit(std::vector{make_record("b")});
  EXPECT_NE(first->get_epoch(), second->get_epoch());
  EXPECT_THAT(read_values(topic), ElementsAre("a", "b"));
}

TEST_P(Contract, AStoppedEpochAcquisitionFencesNoWriter) {
  const auto holder = backend().acquire_epoch(role, {});
  const std::stop_source stop;
  stop.request_stop();
  EXPECT_THROW(backend().acquire_epoch(role, {.stop = stop.get_token()}), BrokerError);
  EXPECT_NO_THROW(holder->commit(make_numbered_records(1)));
}

TEST_P(Contract, OffsetsOutsideThePartitionAreRefused) {
  backend().append(make_numbered_records(10));
  backend().delete_records_below(partition, 7);
  EXPECT_EQ(backend().get_bounds(partition, Isolation::committed).start, 7);
  EXPECT_EQ(backend().get_bounds(partition, Isolation::committed).end, 10);
  EXPECT_THAT(read_values(topic), ElementsAre("7", "8", "9"));
  for (const Offset from : {-1, 6, 11}) EXPECT_THROW(scan_from(partition, from), OutOfRangeError) << from;
  for (const Offset to : {-1, 11}) EXPECT_THROW(backend().delete_records_below(partition, to), OutOfRangeError) << to;
}

TEST_P(Contract, ReturnsTheBoundsOfManyPartitionsInOneCall) {
  const std::string multi_partition_topic = make_unique_name("wide");
  broker().create_topic(multi_partition_topic, 5);
  for (const Partition number : {1, 1, 1, 2, 3})
    backend().append(std::vector{Record{.topic = multi_partition_topic, .partition = number}});
  backend().delete_records_below({multi_partition_topic, 1}, 2);
  const auto get_bounds = [&](const std::vector<Partition>& partitions) {
    return backend().get_partition_bounds(multi_partition_topic, partitions, Isolation::committed);
  };
  EXPECT_THAT(get_bounds({4, 1, 3, 1}),
              ElementsAre(testing::Pair(1, testing::FieldsAre(2, 3)), testing::Pair(3, testing::FieldsAre(0, 1)),
                          testing::Pair(4, testing::FieldsAre(0, 0))));
  EXPECT_THAT(get_bounds({}), ElementsAre());
  EXPECT_THROW(get_bounds({0, 5, 1}), RefusedError);
  EXPECT_THROW(get_bounds({0, -1}), RefusedError);
}

TEST_P(Contract, CursorsReadRecordsLargerThanTheirPrefetchLimit) {
  const std::string multi_partition_topic = make_unique_name("wide");
  constexpr int partitions = 4;
  broker().create_topic(multi_partition_topic, partitions);
  const std::vector<std::size_t> sizes{900'000, 1, 300'000, 300'000, 1};
  const auto reader = backend().create_reader({.eager = true, .cursor_count = 10'000});
  std::vector<std::jthread> reader_threads;
  for (const Partition number : make_partition_numbers(partitions)) {
    for (const std::size_t size : sizes) {
      backend().append(
          std::vector{Record{.topic = multi_partition_topic, .value = std::string(size, 'x'), .partition = number}});
    }
  }
  for (const Partition number : make_partition_numbers(partitions)) {
    reader_threads.emplace_back([&, number] {
      std::vector<std::size_t> read;
      scan(*reader, {multi_partition_topic, number}, {0, std::ssize(sizes)}, [&](const RecordView& record) {
        read.push_back(record.value->size());
        return true;
      });
      EXPECT_EQ(read, sizes);
    });
  }
}

TEST_P(Contract, FindsTheOffsetOfATimestamp) {
  const Time start = SystemClock{}.now() - 1h;
  std::vector<Record> records = make_numbered_records(3);
  for (int i = 0; i < 3; ++i) records[i].timestamp = start + i * 10s;
  backend().append(records);
  EXPECT_EQ(backend().find_offset_at_time(partition, Time{-1ms}), 0);
  EXPECT_EQ(backend().find_offset_at_time(partition, start + 10s), 1);
  EXPECT_EQ(backend().find_offset_at_time(partition, start + 11s), 2);
  EXPECT_EQ(backend().find_offset_at_time(partition, start + 21s), 3);
}

TEST_P(Contract, ARecreatedTopicHasANewId) {
  const TopicInfo before = backend().find_topic(topic).value();
  EXPECT_THAT(before.id, testing::MatchesRegex("[A-Za-z0-9_-]{20,}"));
  EXPECT_FALSE(broker().create_topic(topic, 5));
  EXPECT_EQ(backend().find_topic(topic)->partition_count, 1);
  backend().append(make_numbered_records(2));

  backend().delete_topic(topic);
  backend().delete_topic(topic);
  EXPECT_FALSE(backend().find_topic(topic));
  EXPECT_TRUE(broker().create_topic(topic, 2));
  EXPECT_NE(backend().find_topic(topic)->id, before.id);
  EXPECT_THAT(backend().append(make_numbered_records(1)), ElementsAre(0));
}

TEST_P(Contract, AMissingTopicIsRefusedByNameAndNotCreated) {
  const std::string missing = make_unique_name("missing");
  const std::vector<Record> records{{.topic = missing, .value = "v"}};
  const auto refused = ThrowsMessage<RefusedError>(HasSubstr(missing));
  {
    const std::jthread append_thread{[&] { EXPECT_THAT([&] { backend().append(records); }, refused); }};
    const std::jthread commit_thread{
        [&] { EXPECT_THAT([&] { backend().acquire_epoch(role, {})->commit(records); }, refused); }};
    const std::jthread read_thread{[&] { EXPECT_THAT([&] { scan_from({missing, 0}, 0); }, refused); }};
    EXPECT_THAT([&] { backend().get_bounds({missing, 0}, Isolation::committed); }, refused);
    EXPECT_THAT([&] { backend().get_topic_settings(missing); }, refused);
  }
  EXPECT_TRUE(broker().create_topic(missing, 1));
  EXPECT_THAT(backend().append(records), ElementsAre(0));
}

TEST_P(Contract, ACursorThrowsWhenItsTopicIsDeleted) {
  backend().append(make_numbered_records(1));
  const auto delete_during_scan = [&] {
    scan(*backend().create_reader({}), partition, {0, 2}, [&](const RecordView&) {
      backend().delete_topic(topic);
      return true;
    });
  };
  EXPECT_THAT(delete_during_scan, ThrowsMessage<RefusedError>(HasSubstr("does not exist")));
}

TEST_P(Contract, AMissingPartitionIsRefused) {
  EXPECT_THROW(backend().append(std::vector{Record{.topic = topic, .partition = 1}}), RefusedError);
  EXPECT_THROW(backend().append(std::vector{Record{.topic = topic, .partition = -1}}), ConfigError);
  EXPECT_THROW(backend().get_bounds({topic, 1}, Isolation::committed), RefusedError);
  EXPECT_THROW(scan_from({topic, 1}, 0), RefusedError);
}

TEST_P(Contract, InvalidNamesAndCountsAreRefused) {
  for (const std::string& name : {""s, ".."s, "a b"s, "a\0b"s, std::string(250, 'a')}) {
    EXPECT_THROW(broker().create_topic(name, 1), ConfigError);
    EXPECT_THROW(backend().find_topic(name), ConfigError);
  }
  for (const int count : {-1, 0, 10'001})
    EXPECT_THROW(broker().create_topic(make_unique_name("t"), count), ConfigError);
  for (const std::string& name : {""s, "a\0b"s}) EXPECT_THROW(backend().acquire_epoch(name, {}), ConfigError);
}

TEST_P(Contract, ReportsWhetherATopicCompactsAndExpires) {
  const auto get_policy = [&](bool compacted, std::optional<Duration> retention) {
    const std::string name = make_unique_name("kind");
    backend().create_topic({.name = name, .compacted = compacted, .retention = retention});
    const TopicSettings settings = backend().get_topic_settings(name);
    return std::pair{settings.compacted, settings.expires};
  };
  EXPECT_EQ(get_policy(false, std::nullopt), std::pair(false, true));
  EXPECT_EQ(get_policy(false, unlimited_retention), std::pair(false, false));
  EXPECT_EQ(get_policy(true, std::nullopt), std::pair(true, false));
  EXPECT_EQ(get_policy(true, 720h), std::pair(true, true));
}

TEST_P(Contract, ACompactedTopicNeedsKeysAndCannotBeTrimmed) {
  const std::string name = make_unique_name("compacted");
  backend().create_topic({.name = name, .compacted = true});
  EXPECT_THROW(backend().append(std::vector{Record{.topic = name, .value = "v"}}), RefusedError);
  EXPECT_THROW(backend().delete_records_below({name, 0}, 0), RefusedError);
}

TEST_P(Contract, RecordsUpToTheReportedLimitAreAccepted) {
  const std::size_t limit = backend().get_topic_settings(topic).max_record_bytes;
  EXPECT_GE(limit, safe_record_bytes);
  const Record largest = make_record(std::string(limit - 3, 'x'));
  const std::vector records{make_record("small"), largest, largest, make_record("small")};
  backend().append(records);
  backend().acquire_epoch(role, {})->commit(records);
  EXPECT_THROW(backend().append(std::vector{make_record(std::string(limit + 1000, 'x'))}), RefusedError);
  const std::vector<Record> stored = read_all(topic);
  ASSERT_EQ(stored.size(), 8);
  EXPECT_TRUE(stored[6].value == largest.value);
}

TEST_P(Contract, StoresGroupOffsets) {
  const std::string multi_partition_topic = make_topic(3);
  const std::string group = make_unique_name("group");
  const std::vector<TopicPartition> all{
      {multi_partition_topic, 0}, {multi_partition_topic, 1}, {multi_partition_topic, 2}};
  EXPECT_THAT(backend().get_group_offsets(group, all), IsEmpty());
  backend().commit_group_offsets(group, {{all[0], 0}, {all[2], 5}}, "first");
  backend().commit_group_offsets(group, {{all[2], 9}}, "second");
  EXPECT_THAT(connect().backend()->get_group_offsets(group, all),
              ElementsAre(std::pair{all[0], GroupOffset{0, "first"}}, std::pair{all[2], GroupOffset{9, "second"}}));
  EXPECT_EQ(backend().get_group_member_count(group), 0);
  EXPECT_EQ(backend().get_group_member_count(make_unique_name("group")), 0);
  EXPECT_THAT(backend().get_group_offsets(make_unique_name("group"), all), IsEmpty());
}

}  // namespace
}  // namespace layby::broker
