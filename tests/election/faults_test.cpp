// Elections on a real Kafka while connections, brokers and transactional ids fail.
#include <future>

#include "core/sqlite.hpp"
#include "election/fixture.hpp"
#include "support/kafka_proxy.hpp"
#include "support/process.hpp"

namespace layby::election {
namespace {

using namespace std::chrono_literals;
using test::wait_until;
using testing::Each;
using testing::Field;

constexpr const char* kafka_script = LAYBY_SOURCE_DIR "/scripts/kafka";
constexpr const char* java_holder = LAYBY_SOURCE_DIR "/tests/election/JavaHolder.java";

class Faults : public RoleTest {
 protected:
  [[nodiscard]] bool has_open_transaction(const broker::TopicPartition& partition) const {
    const Offset stored = backend().get_bounds(partition, broker::Isolation::uncommitted).end;
    return backend().get_bounds(partition, broker::Isolation::committed).end < stored;
  }

  test::KafkaProxy link;
};
LAYBY_ON_BROKERS(Faults, test::BrokerKind::kafka);

TEST_P(Faults, LeaderResumedMidTransactionWritesNothingAndFencesNobody) {
  const std::string topic = make_topic();
  const TestMember old{link.connect(), role, "old"};
  const Tenure zombie = wait_for_tenure(old.campaign);
  link.cut_before(test::KafkaApi::end_transaction);
  auto stuck =
      std::async(std::launch::async, [&] { zombie.commit(std::array{Record{.topic = topic, .value = "old"}}); });
  ASSERT_TRUE(wait_until([&] { return has_open_transaction({topic, 0}); }));

  const CoordinationClient later{transport, {}, std::make_shared<ManualClock>(SystemClock{}.now() + 2 * long_lease)};
  Leadership successor = later.acquire(role, MemberId{"new"}, 0ms);
  link.restore();
  // The zombie's request must arrive while the successor has an open transaction.
  do {
    successor.commit(std::array{Record{.topic = topic, .value = "new"}});
  } while (stuck.wait_for(0s) != std::future_status::ready || !old.has_logged("holder: new"));

  EXPECT_THROW(stuck.get(), BrokerError);
  EXPECT_TRUE(has_ended(zombie));
  EXPECT_THROW(zombie.commit(std::array{Record{.topic = topic, .value = "old"}}), FencedError);
  successor.renew();
  EXPECT_TRUE(later.describe(role).current());
  EXPECT_THAT(read_all(topic), Each(Field(&Record::value, "new")));
}

TEST_P(Faults, DisconnectedLeaderStopsBeforeTheSuccessorStarts) {
  const TestMember leader{link.connect(), role, "leader", short_lease};
  const Tenure first = wait_for_tenure(leader.campaign);
  const TestMember standby{broker(), role, "standby", short_lease};
  ASSERT_TRUE(wait_for_registration("standby"));

  link.hold();
  const Tenure second = wait_for_tenure(standby.campaign);
  EXPECT_TRUE(has_ended(first));
  EXPECT_EQ(first.remaining(), Duration{});

  link.restore();
  first.resign();
  EXPECT_TRUE(wait_until([&] { return leader.has_logged("holder: standby"); }));
  EXPECT_TRUE(wait_for_renewals(2));
  EXPECT_FALSE(has_ended(second));
}

TEST_P(Faults, OpenTransactionOfADeadHolderDoesNotAffectAColocatedRole) {
  const Role other = find_colocated_role();
  const TestMember colocated_leader{broker(), other, "next-door", short_lease};
  const Tenure undisturbed = wait_for_tenure(colocated_leader.campaign);
  const TestMember colocated_standby{broker(), other, "rival", short_lease};

  // The broker would leave this transaction open for ten minutes.
  const auto dying = coordination_transport(link.connect());
  const FencingToken token = dying->acquire_epoch(role, long_lease, {});
  const Record lease =
      assign_partition(make_lease_record(role, {MemberId{"dying"}, token, Time{}, Time{2 * short_lease}}, Term{0}));
  link.cut_before(test::KafkaApi::end_transaction);
  auto stuck = std::async(std::launch::async, [&] { dying->commit(role, token, std::array{lease}); });
  ASSERT_TRUE(wait_until([&] { return read_state().lease.has_value(); }));
  ASSERT_TRUE(has_open_transaction({lease.topic, *lease.partition}));

  const TestMember standby{broker(), role, "standby"};
  // The takeover must follow the lease's expiry: `wait_for_tenure` times out long before the transaction does.
  const Tenure successor = wait_for_tenure(standby.campaign);
  EXPECT_FALSE(has_ended(undisturbed));
  EXPECT_FALSE(colocated_standby.has_logged("leading as"));
  link.restore();
  EXPECT_THROW(stuck.get(), BrokerError);
}

TEST_P(Faults, JavaHolderIsCurrentThoughItsEpochMovesWithEachCommit) {
  const TestMember watcher{broker(), role, "watcher", long_lease, Candidacy::withdrawn};
  const auto java = test::run_process({kafka_script, "java", java_holder, test::get_kafka_address(), role.str()});
  ASSERT_EQ(java.status, 0) << java.err;

  const CoordinationClient client{transport};
  const auto status = client.describe(role);
  ASSERT_TRUE(status.state.lease);
  EXPECT_EQ(status.token().str(), java.out);
  EXPECT_EQ(status.token().producer_epoch(), status.state.lease->token.producer_epoch() + 3);
  EXPECT_EQ(status.state.term, std::nullopt);
  EXPECT_TRUE(status.current());

  watcher.campaign.set_candidacy(Candidacy::candidate);
  ASSERT_TRUE(wait_for_registration("watcher"));
  EXPECT_EQ(watcher.campaign.holder(), MemberId{"java"});

  transport->acquire_epoch(role, 10s, {});
  EXPECT_FALSE(client.describe(role).current());
}

TEST_P(Faults, MemberOfAnotherCoordinationTopicStandsByUntilTheLeaderExits) {
  auto leader = std::make_unique<TestMember>(broker(), role, "leader", short_lease);
  const Tenure tenure = wait_for_tenure(leader->campaign);
  const Broker other =
      kafka({{"bootstrap.servers", test::get_kafka_address()}}, {}, {.coordination_topic = make_topic()});
  const TestMember outsider{other, role, "stray", short_lease};
  ASSERT_TRUE(
      wait_until([&] { return outsider.has_logged("same coordination topic") || outsider.has_logged("leading as"); }));
  EXPECT_TRUE(wait_for_renewals(3));
  EXPECT_FALSE(outsider.has_logged("leading as"));
  EXPECT_FALSE(has_ended(tenure));

  leader.reset();
  EXPECT_FALSE(has_ended(wait_for_tenure(outsider.campaign)));
}

/// A Kafka that a test can stop, or configure in a way that would break other tests.
class PrivateKafka {
 public:
  explicit PrivateKafka(test::Strings settings = {}) : settings_(std::move(settings)) { start(); }
  PrivateKafka(const PrivateKafka&) = delete;
  PrivateKafka& operator=(const PrivateKafka&) = delete;
  ~PrivateKafka() { stop(); }

  void start() const {
    test::Strings command{kafka_script, "start", directory_.path(), port_};
    command.insert(command.end(), settings_.begin(), settings_.end());
    if (const auto started = test::run_process(command); started.status != 0) throw std::runtime_error(started.err);
  }
  void stop() const { test::run_process({kafka_script, "stop", directory_.path()}); }
  [[nodiscard]] Broker connect() const { return kafka({{"bootstrap.servers", "127.0.0.1:" + port_}}, {}); }

 private:
  test::TempDirectory directory_;
  std::string port_ = std::to_string(test::reserve_port());
  test::Strings settings_;
};

TEST(Outage, NoMemberLeadsDuringAnOutageAndTheNextTermIsHigher) {
  const PrivateKafka cluster;
  const Role role{"role"};
  const TestMember one{cluster.connect(), role, "one", short_lease};
  const Tenure before = wait_for_tenure(one.campaign);
  const TestMember two{cluster.connect(), role, "two", short_lease};
  ASSERT_TRUE(wait_until([&] { return two.has_logged("holder: one"); }));

  cluster.stop();
  ASSERT_TRUE(wait_until([&] { return has_ended(before) && two.has_logged("could not take the role"); }));
  before.resign();
  EXPECT_FALSE(one.campaign.holder() || two.campaign.holder() || two.has_logged("leading as"));

  cluster.start();
  std::stop_source won;
  const auto wait = [&](const TestMember& member) {
    return std::async(std::launch::async, [&] {
      const auto tenure = member.campaign.wait_to_lead(won.get_token());
      won.request_stop();
      return tenure ? tenure->term() : Term{};
    });
  };
  auto first = wait(one);
  auto second = wait(two);
  EXPECT_GT(std::max(first.get(), second.get()), before.term());
}

TEST(Outage, TermIncreasesAfterTheTransactionalIdExpires) {
  const PrivateKafka cluster{
      {"transactional.id.expiration.ms=3000", "transaction.remove.expired.transaction.cleanup.interval.ms=200"}};
  const Role role{"role"};
  const Broker broker = cluster.connect();
  broker.create_topic("out", 1);
  const TestMember idle_member{broker, role, "sleeper"};
  const Tenure before = wait_for_tenure(idle_member.campaign);
  const CoordinationClient client{coordination_transport(broker)};
  ASSERT_TRUE(wait_until([&] { return !client.describe(role).held(); }));

  EXPECT_THROW(before.commit(std::array{Record{.topic = "out", .value = "before"}}), BrokerError);
  EXPECT_TRUE(has_ended(before));
  before.resign();
  const Tenure after = wait_for_tenure(idle_member.campaign);
  after.commit(std::array{Record{.topic = "out", .value = "after"}});
  EXPECT_NE(after.token().producer_id(), before.token().producer_id());
  EXPECT_GT(after.term(), before.term());
  EXPECT_THAT(test::read_all(broker, "out"), testing::ElementsAre(Field(&Record::value, "after")));
}

/// The coordination topic of the shared Kafka is used by other tests, so these run on the embedded broker.
class TopicChanges : public RoleTest {};
LAYBY_ON_BROKERS(TopicChanges, test::BrokerKind::embedded);

TEST_P(TopicChanges, TermIncreasesAfterEpochOverflow) {
  const TestMember member{broker(), role, "member"};
  const Tenure before = wait_for_tenure(member.campaign);
  core::sqlite::Database{get_broker_flags().back()}.execute_script(
      "PRAGMA busy_timeout = 60000; UPDATE roles SET epoch = 32766");
  EXPECT_THROW(before.commit(std::array{Record{.topic = make_topic(), .value = "late"}}), FencedError);
  before.resign();
  const Tenure after = wait_for_tenure(member.campaign);
  EXPECT_EQ(after.token().producer_epoch(), 0);
  EXPECT_GT(after.term(), before.term());
}

TEST_P(TopicChanges, TenureEndsWhileTheLogSinkIsBlocked) {
  std::promise<void> unblock;
  const auto sink = [unblocked = unblock.get_future().share()](LogLevel level, std::string_view) {
    if (level >= LogLevel::warning) unblocked.wait();
  };
  Elector elector{broker(), {.lease = short_lease, .log = sink}};
  const Campaign campaign = elector.campaign(role);
  const Tenure tenure = wait_for_tenure(campaign);
  backend().acquire_epoch(role.str(), {});
  EXPECT_TRUE(wait_until([&] { return has_ended(tenure); }));
  unblock.set_value();
}

TEST_P(TopicChanges, MembersAgreeAfterTheTopicIsRecreated) {
  const TestMember leader{broker(), role, "leader", short_lease};
  const Tenure before = wait_for_tenure(leader.campaign);
  backend().delete_topic(std::string{default_coordination_topic});
  backend().create_topic({.name = std::string{default_coordination_topic}, .partition_count = 3, .compacted = true});

  ASSERT_TRUE(wait_until([&] { return has_ended(before); }));
  const Tenure after = wait_for_tenure(leader.campaign);
  const TestMember newcomer{connect(), role, "newcomer", short_lease};
  EXPECT_TRUE(wait_until([&] { return newcomer.has_logged("holder: leader"); }));
}

}  // namespace
}  // namespace layby::election
