#include <list>

#include "election/fixture.hpp"

namespace layby::election {
namespace {

using test::wait_until;
using testing::ElementsAre;
using testing::Field;
using testing::SizeIs;

class Campaigns : public RoleTest {};
LAYBY_ON_BOTH_BROKERS(Campaigns);

TEST_P(Campaigns, CleanExitClearsTheRoleForTheNextProcess) {
  Term earlier;
  for (int run = 0; run < 2; ++run) {
    {
      const TestMember process{connect(), role, "same"};
      const Tenure tenure = wait_for_tenure(process.campaign);
      EXPECT_GT(tenure.term(), std::exchange(earlier, tenure.term()));
      EXPECT_EQ(read_state().term, tenure.term());
      EXPECT_EQ(read_state().lease->token, tenure.token());
    }
    EXPECT_EQ(read_state(), RoleState{});
  }
}

TEST_P(Campaigns, OneElectorLeadsManyRoles) {
  Elector elector{broker(), {.lease = long_lease}};
  std::vector<Campaign> campaigns;
  campaigns.reserve(20);
  for (int i = 0; i < 20; ++i) campaigns.push_back(elector.campaign(Role{role.str() + std::to_string(i)}));
  for (const Campaign& campaign : campaigns) {
    const Tenure tenure = wait_for_tenure(campaign);
    EXPECT_EQ(campaign.holder(), elector.member());
  }
}

TEST_P(Campaigns, RoleOnAPartitionThatIsAlreadyFollowedGetsItsHistory) {
  const TestMember leader{broker(), role, "leader"};
  const Tenure tenure = wait_for_tenure(leader.campaign);
  TestMember other{connect(), find_colocated_role(), "other"};
  const Tenure unrelated = wait_for_tenure(other.campaign);

  const Campaign late = other.elector.campaign(role);
  ASSERT_TRUE(wait_for_registration("other"));
  EXPECT_EQ(late.holder(), MemberId{"leader"});
  EXPECT_FALSE(has_ended(tenure));
}

TEST_P(Campaigns, OwnerHandsOverToTheMemberThatIsMadeACandidate) {
  const TestMember owner{broker(), role, "owner"};
  const Tenure first = wait_for_tenure(owner.campaign);
  const TestMember observer{connect(), role, "bystander", long_lease, Candidacy::withdrawn};
  const TestMember target{connect(), role, "target", long_lease, Candidacy::withdrawn};
  ASSERT_TRUE(wait_until([&] { return observer.has_logged("holder: owner"); }));

  target.campaign.set_candidacy(Candidacy::candidate);
  owner.campaign.set_candidacy(Candidacy::withdrawn);
  first.commit(std::array{Record{.topic = make_topic(), .value = "last"}});
  first.resign();
  EXPECT_TRUE(has_ended(first));
  const Tenure second = wait_for_tenure(target.campaign);
  EXPECT_GT(second.term(), first.term());
  EXPECT_TRUE(wait_until([&] { return observer.has_logged("holder: target"); }));
  EXPECT_TRUE(wait_until([&] { return read_state().roster.size() == 1; }));
}

TEST_P(Campaigns, WaitEndsOnAStopOrWithTheElector) {
  auto elector = std::make_unique<Elector>(broker());
  const Campaign campaign = elector->campaign(role, Candidacy::withdrawn);
  std::jthread stopped{[&](const std::stop_token& stop) { EXPECT_FALSE(campaign.wait_to_lead(stop)); }};
  stopped.request_stop();
  stopped.join();
  const std::jthread waiter{[&] { EXPECT_FALSE(campaign.wait_to_lead()); }};
  elector.reset();
}

TEST_P(Campaigns, BackToBackAndLargeCommitsKeepTheLease) {
  const std::string topic = make_topic();
  const TestMember leader{broker(), role, "leader", short_lease};
  const Tenure tenure = wait_for_tenure(leader.campaign);
  {
    const auto commit_continuously = [&](const std::stop_token& stop) {
      while (!stop.stop_requested()) ASSERT_NO_THROW(tenure.commit(std::array{Record{.topic = topic, .value = "v"}}));
    };
    const std::jthread one{commit_continuously};
    const std::jthread two{commit_continuously};
    EXPECT_TRUE(wait_for_renewals(3));
  }
  EXPECT_THAT(tenure.commit(std::vector(16, Record{.topic = topic, .value = std::string(500'000, 'x')})), SizeIs(16));
  EXPECT_TRUE(wait_for_renewals(1));
  EXPECT_FALSE(has_ended(tenure));
}

TEST_P(Campaigns, FailedCommitStoresNothingAndTheCampaignWinsAHigherTerm) {
  const std::string topic = make_topic();
  const TestMember leader{broker(), role, "leader"};
  const Tenure first = wait_for_tenure(leader.campaign);
  const Record valid{.topic = topic, .value = "fine"};
  EXPECT_THROW(first.commit(std::array{valid, Record{.topic = topic, .value = std::string(5'000'000, 'x')}}),
               RefusedError);
  EXPECT_TRUE(has_ended(first));

  const Tenure second = wait_for_tenure(leader.campaign);
  EXPECT_GT(second.term(), first.term());
  EXPECT_THROW(first.commit(std::array{valid}), FencedError);
  first.resign();
  second.commit(std::array{Record{.topic = topic, .value = "second"}});
  EXPECT_THAT(read_all(topic), ElementsAre(Field(&Record::value, "second")));
}

TEST_P(Campaigns, TenureEndsAtOnceWhenACoordinationClientTakesOver) {
  const TestMember leader{broker(), role, "leader"};
  const Tenure tenure = wait_for_tenure(leader.campaign);
  const CoordinationClient ahead{transport, {}, std::make_shared<ManualClock>(SystemClock{}.now() + 2 * long_lease)};
  const auto successor = ahead.try_acquire(role, MemberId{"usurper"});
  ASSERT_TRUE(successor);
  EXPECT_TRUE(wait_until([&] { return has_ended(tenure); }));
  EXPECT_EQ(tenure.remaining(), Duration{});
  EXPECT_GT(successor->term(), tenure.term());
}

TEST_P(Campaigns, RejectsAnInvalidLeaseOrRole) {
  EXPECT_THROW(Elector(broker(), {.lease = Duration{99}}), ConfigError);
  EXPECT_THROW(Elector(broker(), {.lease = long_lease + Duration{1}}), ConfigError);
  EXPECT_THROW((void)Elector{broker()}.campaign(Role{std::string{"a\0b", 3}}), ConfigError);
}

TEST_P(Campaigns, HundredDeadMembersDoNotDelayFailoverAndAreRemoved) {
  const TestMember leader{broker(), role, "leader"};
  const Tenure first = wait_for_tenure(leader.campaign);
  std::vector<Record> dead;
  dead.reserve(100);
  for (int i = 0; i < 100; ++i)
    dead.push_back(assign_partition(make_registration_record(role, MemberId{std::to_string(i)}, {})));
  backend().append(dead);
  const TestMember standby{connect(), role, "standby"};
  ASSERT_TRUE(wait_for_registration("standby"));

  leader.campaign.set_candidacy(Candidacy::withdrawn);
  first.resign();
  const Tenure second = wait_for_tenure(standby.campaign);
  EXPECT_TRUE(wait_until([&] { return read_state().roster.size() == 1; }));
}

TEST_P(Campaigns, TenStandbysAcquireOneEpoch) {
  const TestMember leader{broker(), role, "leader"};
  const Tenure first = wait_for_tenure(leader.campaign);
  std::list<TestMember> standbys;
  for (int i = 0; i < 10; ++i) standbys.emplace_back(broker(), role, std::to_string(i));
  ASSERT_TRUE(wait_until([&] { return read_state().roster.size() == 11; }));

  first.resign();
  ASSERT_TRUE(wait_until([&] {
    return std::ranges::all_of(standbys, [](const TestMember& member) {
      return member.campaign.holder().value_or(MemberId{"leader"}) != MemberId{"leader"};
    });
  }));
  const auto count_leaders = [&] {
    return std::ranges::count_if(standbys, [](const TestMember& member) { return member.has_logged("leading as"); });
  };
  ASSERT_TRUE(wait_until([&] { return count_leaders() > 0; }));
  const auto status = CoordinationClient{transport}.describe(role);
  EXPECT_TRUE(status.current());
  // Kafka spends one more epoch if InitProducerId overtakes the commit of the resignation.
  EXPECT_LE(status.token().producer_epoch(), first.token().producer_epoch() + 2);
  EXPECT_EQ(count_leaders(), 1);
}

TEST_P(Campaigns, UndecodableRecordsDoNotAffectOtherRoles) {
  Record bad_value = make_tombstone({find_colocated_role()});
  bad_value.value = "\x7f\x7f a later version";
  Record bad_key = bad_value;
  bad_key.key = "not a key";
  backend().append(std::array{assign_partition(bad_value), assign_partition(bad_key)});

  const TestMember leader{broker(), role, "leader"};
  const Tenure tenure = wait_for_tenure(leader.campaign);
  EXPECT_EQ(read_state().term, tenure.term());
}

TEST_P(Campaigns, DuplicateMemberIdStandsByAndLogsAWarning) {
  auto first = std::make_unique<TestMember>(broker(), role, "twin", short_lease);
  const Tenure tenure = wait_for_tenure(first->campaign);
  const TestMember second{connect(), role, "twin", short_lease};
  EXPECT_TRUE(wait_until([&] { return second.has_logged("same member id"); }));
  EXPECT_TRUE(wait_for_renewals(3));
  EXPECT_FALSE(has_ended(tenure));

  first.reset();
  EXPECT_TRUE(has_ended(tenure));
  EXPECT_GT(wait_for_tenure(second.campaign).term(), tenure.term());
}

}  // namespace
}  // namespace layby::election
