#include <future>

#include <gmock/gmock.h>

#include "election/codec.hpp"
#include "layby/coordination.hpp"
#include "support/brokers.hpp"
#include "support/wait.hpp"

namespace layby {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::Field;

struct ClientTestData {
  const Role role{test::make_unique_name("role")};
  const MemberId first_member{"ada"};
  const MemberId second_member{"bo"};
  const std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>(Time{1'000s});
};

class ClientInMemory : public testing::Test, public ClientTestData {
 protected:
  std::shared_ptr<MemoryTransport> transport = std::make_shared<MemoryTransport>();
  CoordinationClient client{transport, {}, clock};
};

TEST_F(ClientInMemory, DrivesAWholeFailoverWithNoBrokerAndNoSleep) {
  auto first = client.try_acquire(role, first_member);
  ASSERT_TRUE(first);
  EXPECT_FALSE(client.try_acquire(role, second_member));

  clock->advance(10s);
  ASSERT_TRUE(first->renew_due());
  first->renew();
  first->commit(std::array{Record{.topic = "out", .value = "first"}});
  EXPECT_EQ(client.read_state(role).term, first->term());

  clock->advance(30s - 1ms);
  EXPECT_TRUE(first->held());
  EXPECT_FALSE(client.try_acquire(role, second_member));
  clock->advance(1ms);
  EXPECT_FALSE(first->held());
  const auto second = client.try_acquire(role, second_member);
  ASSERT_TRUE(second);

  EXPECT_GT(second->term(), first->term());
  EXPECT_THROW(first->commit(std::array{Record{.topic = "out", .value = "late"}}), FencedError);
  EXPECT_THROW(first->renew(), FencedError);
  EXPECT_THAT(transport->records("out"), ElementsAre(Field(&Record::value, "first")));
}

TEST_F(ClientInMemory, HolderAcquiresANewEpochAndItsOldHandleIsFenced) {
  auto old = client.try_acquire(role, first_member);
  const auto fresh = client.try_acquire(role, first_member);
  ASSERT_TRUE(old && fresh);
  EXPECT_THROW(old->renew(), FencedError);
  EXPECT_FALSE(old->held());
  old.reset();
  EXPECT_EQ(client.read_state(role).lease, fresh->lease());
}

TEST_F(ClientInMemory, DestroyedLeadershipResignsAndStaysRegistered) {
  EXPECT_TRUE(client.try_acquire(role, first_member));
  const auto status = client.describe(role);
  EXPECT_TRUE(status.held());
  EXPECT_FALSE(status.current());
  EXPECT_EQ(status.state.lease, std::nullopt);
  EXPECT_EQ(status.state.rank(first_member), 0);
}

TEST_F(ClientInMemory, PassThatIsFencedReturnsNothing) {
  // The clock is read between acquiring the epoch and writing the lease.
  struct CallbackClock : Clock {
    std::function<void()> on_read;
    [[nodiscard]] Time now() const override { return on_read(), Time{}; }
  };
  const auto racing = std::make_shared<CallbackClock>();
  racing->on_read = [&] { transport->acquire_epoch(role, 1s, {}); };
  EXPECT_FALSE(CoordinationClient(transport, {}, racing).try_acquire(role, first_member));
  EXPECT_EQ(client.read_state(role).lease, std::nullopt);
}

TEST_F(ClientInMemory, AcquireRunsOnePassAndTimesOutOnAStoppedClock) {
  const Leadership first = client.acquire(role, first_member, 0ms);
  EXPECT_THROW((void)client.acquire(role, second_member, 20ms), NotAcquiredError);
  EXPECT_EQ(client.read_state(role).rank(second_member), 0);
}

TEST_F(ClientInMemory, AcquireWakesAtItsChallengeTime) {
  const CoordinationClient slow_polling_client{transport, {50ms, 10ms, 10ms}, std::make_shared<SystemClock>(), 1h};
  const Leadership first = slow_polling_client.acquire(role, first_member, 1h);
  EXPECT_GE(slow_polling_client.acquire(role, second_member, Duration::max()).lease().granted_at,
            first.lease().deadline);
}

TEST_F(ClientInMemory, RejectsInvalidArguments) {
  EXPECT_THROW(CoordinationClient(nullptr), ConfigError);
  EXPECT_THROW(CoordinationClient(transport, {}, nullptr), ConfigError);
  EXPECT_THROW(CoordinationClient(transport, {}, clock, 0ms), ConfigError);
}

class Client : public test::BrokerTest, public ClientTestData {
 protected:
  [[nodiscard]] CoordinationClient make_client() const {
    return CoordinationClient{coordination_transport(connect()), {}, clock, 1h};
  }
  std::future<Leadership> start_acquire(const std::stop_token& stop = {}) {
    auto waiting =
        std::async(std::launch::async, [this, stop] { return other.acquire(role, second_member, 1h, stop); });
    EXPECT_TRUE(test::wait_until([&] { return client.read_state(role).rank(second_member).has_value(); }));
    return waiting;
  }

  CoordinationClient client = make_client();
  CoordinationClient other = make_client();
};
LAYBY_ON_BOTH_BROKERS(Client);

TEST_P(Client, DeposedLeaderWritesNothing) {
  const std::string topic = make_topic();
  Leadership first = client.acquire(role, first_member, 0ms);
  first.commit(std::array{Record{.topic = topic, .value = "first"}});
  EXPECT_FALSE(other.try_acquire(role, second_member));

  clock->advance(30s);
  Leadership second = other.acquire(role, second_member, 0ms);
  EXPECT_GT(second.term(), first.term());
  EXPECT_THROW(first.commit(std::array{Record{.topic = topic, .value = "late"}}), FencedError);
  second.commit(std::array{Record{.topic = topic, .value = "second"}});
  EXPECT_THAT(read_all(topic), ElementsAre(Field(&Record::value, "first"), Field(&Record::value, "second")));
}

TEST_P(Client, DescribeFollowsTheCoordinator) {
  EXPECT_FALSE(other.describe(role).held());
  EXPECT_EQ(other.describe(role).token(), FencingToken{});

  Leadership leadership = client.acquire(role, first_member, 0ms);
  leadership.renew();
  const auto status = other.describe(role);
  EXPECT_EQ(status.token(), leadership.token());
  EXPECT_EQ(status.state.term, leadership.term());
  EXPECT_TRUE(status.current());

  const auto rival = backend().acquire_epoch(role.str(), {});
  EXPECT_FALSE(other.describe(role).current());
}

TEST_P(Client, AcquireWakesOnANewRecord) {
  Leadership first = client.acquire(role, first_member, 0ms);
  auto waiting = start_acquire();
  clock->advance(5s);
  try {
    first.resign();
  } catch (const BrokerError&) {  // NOLINT(bugprone-empty-catch): the successor fenced the commit.
  }
  EXPECT_GT(waiting.get().term(), first.term());
}

TEST_P(Client, AcquireEndsWhenStopped) {
  const Leadership first = client.acquire(role, first_member, 0ms);
  std::stop_source stop;
  auto waiting = start_acquire(stop.get_token());
  stop.request_stop();
  EXPECT_THROW(waiting.get(), NotAcquiredError);
}

TEST_P(Client, CloseEndsWaitsAndLeavesTheLease) {
  Leadership first = client.acquire(role, first_member, 0ms);
  auto waiting = start_acquire();
  other.close();
  EXPECT_THROW(waiting.get(), RefusedError);
  client.close();
  EXPECT_THROW(first.renew(), RefusedError);
  EXPECT_EQ(make_client().read_state(role).lease, first.lease());
}

}  // namespace
}  // namespace layby
