#include <atomic>
#include <format>
#include <future>
#include <thread>

#include <gmock/gmock.h>

#include "broker/inspector.hpp"
#include "broker/scan.hpp"
#include "broker/witness.hpp"
#include "support/brokers.hpp"
#include "support/kafka_proxy.hpp"
#include "support/wait.hpp"

namespace layby::broker {
namespace {

using namespace std::chrono_literals;
using test::KafkaApi;
using test::wait_until;
using testing::AllOf;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

auto has_value(const char* value) { return Field(&Record::value, value); }

class Kafka : public test::BrokerTest {
 protected:
  [[nodiscard]] std::vector<Record> make_single_record(const char* value) const {
    return {{.topic = topic, .value = value}};
  }

  /// A writer behind the proxy, which has committed once.
  [[nodiscard]] std::unique_ptr<FencedWriter> make_proxied_writer() const {
    auto writer = proxied.backend()->acquire_epoch(role, {.transaction_timeout = 5s});
    writer->commit(make_single_record("before"));
    return writer;
  }

  std::string topic = make_topic();
  TopicPartition partition{topic, 0};
  std::string role = test::make_unique_name("role");
  test::KafkaProxy proxy;
  Broker proxied = proxy.connect();
};
LAYBY_ON_KAFKA(Kafka);

TEST_P(Kafka, ACommitWhoseResponseIsLostIsUnknownAndStored) {
  const auto writer = make_proxied_writer();
  proxy.cut_after(KafkaApi::end_transaction);
  EXPECT_THROW(writer->commit(make_single_record("doubtful")), UnknownOutcomeError);
  backend().acquire_epoch(role, {});
  EXPECT_THAT(read_all(topic), ElementsAre(has_value("before"), has_value("doubtful")));
}

TEST_P(Kafka, ACommitWhoseRequestIsLostIsUnknownAndNeverStored) {
  const auto writer = make_proxied_writer();
  proxy.cut_before(KafkaApi::end_transaction);
  EXPECT_THROW(writer->commit(make_single_record("doubtful")), UnknownOutcomeError);
  proxy.restore();
  backend().acquire_epoch(role, {})->commit(make_single_record("successor"));
  EXPECT_THAT(read_all(topic), ElementsAre(has_value("before"), has_value("successor")));
}

TEST_P(Kafka, ADelayedCommitRequestCommitsNoPartOfALaterTransaction) {
  const std::string other = make_topic();
  const auto writer = proxied.backend()->acquire_epoch(role, {});
  proxy.delay_commit(role);
  writer->commit(make_single_record("retried"));
  ASSERT_EQ(proxy.get_delayed_commit_count(), 1);
  writer->commit(make_single_record("a lease"));

  const std::vector<Record> records{{.topic = topic, .value = "half"}, {.topic = other, .value = "half"}};
  EXPECT_THAT([&] { writer->commit(records); },
              testing::ThrowsMessage<BrokerError>(testing::HasSubstr("got no response")));
  proxied.backend()->acquire_epoch(role, {})->commit(records);
  EXPECT_THAT(read_all(topic), ElementsAre(has_value("retried"), has_value("a lease"), has_value("half")));
  EXPECT_THAT(read_all(other), ElementsAre(has_value("half")));
}

TEST_P(Kafka, AFailureBeforeTheCommitRequestHasAKnownOutcome) {
  const auto writer = make_proxied_writer();
  proxy.cut_after(KafkaApi::produce);
  try {
    writer->commit(make_single_record("lost"));
    ADD_FAILURE() << "the commit succeeded";
  } catch (const BrokerError& error) {
    EXPECT_NE(error.code(), ErrorCode::unknown_outcome) << error.what();
  }
  backend().acquire_epoch(role, {});
  EXPECT_THAT(read_all(topic), ElementsAre(has_value("before")));
}

TEST_P(Kafka, AnOpenTransactionIsHiddenAndItsFrozenWriterFencesNoSuccessor) {
  const auto zombie = proxied.backend()->acquire_epoch(role, {.transaction_timeout = 60s});
  proxy.cut_before(KafkaApi::end_transaction);
  std::jthread blocked_commit{[&] { EXPECT_THROW(zombie->commit(make_single_record("open")), BrokerError); }};
  ASSERT_TRUE(wait_until([&] { return proxy.is_cut(); }));
  backend().append(make_single_record("behind"));
  EXPECT_EQ(backend().get_bounds(partition, Isolation::committed).end, 0);
  EXPECT_EQ(backend().get_bounds(partition, Isolation::uncommitted).end, 2);
  int record_count = 0;
  scan(*backend().create_reader({.isolation = Isolation::uncommitted}), partition, {0, 2},
       [&](auto&) { return ++record_count > 0; });
  EXPECT_EQ(record_count, 2);

  const auto successor = backend().acquire_epoch(role, {});
  proxy.restore();
  blocked_commit.join();
  successor->commit(make_single_record("successor"));
  EXPECT_EQ(backend().find_current_epoch(role), successor->get_epoch());
  EXPECT_THAT(read_all(topic), ElementsAre(has_value("behind"), has_value("successor")));
}

TEST_P(Kafka, ATimedOutEpochAcquisitionFencesNoWriterLater) {
  const auto holder = backend().acquire_epoch(role, {});
  proxy.hold();
  EXPECT_THROW(proxied.backend()->acquire_epoch(role, {.timeout = 300ms}), BrokerError);
  proxy.restore();
  proxied.backend()->acquire_epoch(test::make_unique_name("other"), {});
  EXPECT_EQ(backend().find_current_epoch(role), holder->get_epoch());
}

TEST_P(Kafka, AnAppendWhoseResponseIsLostIsStoredOnce) {
  proxied.produce(make_single_record("first"));
  proxy.cut_after(KafkaApi::produce);
  const std::jthread restore_thread{[&] {
    EXPECT_TRUE(wait_until([&] { return proxy.is_cut(); }));
    proxy.restore();
  }};
  EXPECT_THAT(proxied.backend()->append(make_single_record("second")), ElementsAre(1));
  EXPECT_THAT(read_all(topic), ElementsAre(has_value("first"), has_value("second")));
}

TEST_P(Kafka, ABurstWithoutKeysIsSpreadOverThePartitions) {
  const std::string multi_partition_topic = make_topic(4);
  backend().append(std::vector<Record>(200, {.topic = multi_partition_topic, .value = "no key"}));
  for (const Partition index : make_partition_numbers(4)) {
    EXPECT_GT(backend().get_bounds({multi_partition_topic, index}, Isolation::committed).end, 0)
        << "partition " << index;
  }
}

// The writer is destroyed at the first error, while the other partitions' responses are still in flight.
TEST_P(Kafka, AWriterThatIsFencedOnManyPartitionsEndsCleanly) {
  constexpr int partitions = 16;
  const std::string multi_partition_topic = make_topic(partitions);
  std::vector<Record> records;
  for (const Partition index : make_partition_numbers(partitions)) {
    records.push_back({.topic = multi_partition_topic, .value = "contested", .partition = index});
  }
  for (int round = 0; round < 20; ++round) {
    const auto writer = backend().acquire_epoch(role, {});
    auto competing_writer = std::async(std::launch::async, [&] { return backend().acquire_epoch(role, {}); });
    EXPECT_THROW(while (true) writer->commit(records), BrokerError);
    competing_writer.get();
  }
}

TEST_P(Kafka, ACursorResumesAfterAnOutage) {
  backend().append(make_single_record("first"));
  const auto reader = proxied.backend()->create_reader({});
  const auto cursor = reader->open(partition, 0, [] {});
  ASSERT_TRUE(wait_until([&] { return cursor->poll() != nullptr; }));
  proxy.cut();
  backend().append(make_single_record("second"));
  EXPECT_EQ(cursor->poll(), nullptr);
  proxy.restore();
  std::shared_ptr<const Batch> batch;
  ASSERT_TRUE(wait_until([&] { return (batch = cursor->poll()) != nullptr; }));
  EXPECT_EQ(batch->records.at(0).value, "second");
}

TEST_P(Kafka, JavaSeesTheSameEpochsAndCanTakeOver) {
  const auto own_writer = backend().acquire_epoch(role, {});
  const test::ProcessResult java =
      test::run_process(test::make_witness_command({test::get_kafka_address(), "take-over", role, topic}));
  const Epoch java_epoch = backend().find_current_epoch(role).value();
  EXPECT_EQ(java.out,
            std::format("{} {}\n{} {}\n", own_writer->get_epoch().producer_id, own_writer->get_epoch().producer_epoch,
                        java_epoch.producer_id, java_epoch.producer_epoch))
      << java.err;
  // One for the takeover, and on Kafka 4 one for each commit.
  const int epoch_increments = find_inspector(backend())->inspect_brokers().front().major_version >= 4 ? 3 : 1;
  EXPECT_EQ(java_epoch.producer_epoch, own_writer->get_epoch().producer_epoch + epoch_increments);
  EXPECT_THROW(own_writer->commit(make_single_record("zombie")), FencedError);
}

TEST_P(Kafka, AGroupWithMembersKeepsItsOffsets) {
  const std::string group = test::make_unique_name("group");
  const test::Process member{test::make_witness_command({test::get_kafka_address(), "join", group, topic})};
  ASSERT_TRUE(wait_until([&] { return !member.read_stdout().empty(); }, 120s)) << member.read_stderr();
  const auto store = [&] { backend().commit_group_offsets(group, {{partition, 0}}, ""); };
  EXPECT_THAT(store, ThrowsMessage<RefusedError>(HasSubstr("stop the group's consumers")));
  EXPECT_EQ(backend().get_group_member_count(group), 1);
}

TEST(KafkaSettings, AnUnreachableBrokerIsNamedOnceWithItsCause) {
  const std::string address = std::format("127.0.0.1:{}", test::reserve_port());
  std::atomic<int> warnings = 0;
  const Broker broker = layby::kafka({{"bootstrap.servers", address}}, [&](LogLevel level, std::string_view) {
    warnings += level > LogLevel::debug ? 1 : 0;
  });
  const auto throws_with_cause =
      ThrowsMessage<BrokerError>(AllOf(HasSubstr(address), HasSubstr("Connection refused"), HasSubstr("is running")));
  {
    const std::jthread acquire_thread{
        [&] { EXPECT_THAT([&] { broker.backend()->acquire_epoch("role", {}); }, throws_with_cause); }};
    const std::jthread produce_thread{
        [&] { EXPECT_THAT([&] { broker.produce(std::vector{Record{.topic = "t"}}); }, throws_with_cause); }};
    EXPECT_THAT([&] { broker.create_topic("t", 1); }, throws_with_cause);
  }
  EXPECT_EQ(warnings, 1);
}

TEST(KafkaSettings, ReservedSettingsAreRefusedByName) {
  const layby::KafkaSettings reserved_settings{{"acks", "1"},
                                               {"topic.request.required.acks", "0"},
                                               {"isolation.level", "read_uncommitted"},
                                               {"transactional.id", "mine"},
                                               {"enable.idempotence", "false"},
                                               {"auto.offset.reset", "latest"},
                                               {"allow.auto.create.topics", "true"},
                                               {"no.such.setting", "1"}};
  for (const auto& setting : reserved_settings) {
    const auto connect = [&] { layby::kafka({{"bootstrap.servers", test::get_kafka_address()}, setting}); };
    EXPECT_THAT(connect, ThrowsMessage<ConfigError>(HasSubstr(setting.first)));
  }
  EXPECT_NO_THROW(layby::kafka({{"bootstrap.servers", test::get_kafka_address()}, {"acks", "all"}}));
  EXPECT_THROW(layby::kafka({{"bootstrap.servers", "'" + test::get_kafka_address() + "'"}}), ConfigError);
  EXPECT_THAT([] { layby::kafka({}); }, ThrowsMessage<ConfigError>(HasSubstr("bootstrap.servers")));
}

TEST(KafkaSettings, AMissingCaFileDoesNotAffectAPlaintextConnection) {
  setenv("SSL_CERT_FILE", "/nonexistent", 1);  // NOLINT(concurrency-mt-unsafe): no thread runs yet
  EXPECT_NO_THROW(
      layby::kafka({{"bootstrap.servers", test::get_kafka_address()}}).create_topic(test::make_unique_name("t"), 1));
}

TEST(KafkaSettings, ASecretInAnotherSettingIsRedacted) {
  const auto connect = [] {
    layby::kafka({{"sasl.password", "correct-horse"}, {"security.protocol", "correct-horse"}});
  };
  EXPECT_THAT(connect, ThrowsMessage<ConfigError>(AllOf(HasSubstr("security.protocol"), Not(HasSubstr("horse")))));
}

}  // namespace
}  // namespace layby::broker
