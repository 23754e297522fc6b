#include <random>

#include <gmock/gmock.h>

#include "election/simulator.hpp"

namespace layby::election {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Member = ElectionSimulator::Member;

/// Three round trips: the claim, the epoch and the lease.
constexpr Duration acquisition_time = 10ms;

class StateMachineTest : public testing::Test, public ElectionSimulator {
 protected:
  Member& add_running_member(const std::string& name, bool candidate = true) {
    Member& member = add_member(name, candidate);
    run_for(100ms);
    return member;
  }
  void run_until_renewed() {
    run_until([this, before = fold_state().lease] { return fold_state().lease != before; });
  }

  Member& first = add_running_member("first");
};

TEST_F(StateMachineTest, LeaderKeepsItsTermAndEpoch) {
  const auto term = first.term;
  add_running_member("second");
  run_for(10 * lease);
  ASSERT_TRUE(term);
  EXPECT_EQ(first.term, term);
  EXPECT_EQ(fold_state().term, term);
  EXPECT_EQ(epoch_count, 1);
}

TEST_F(StateMachineTest, FirstStandbyTakesOverAtLeaseExpiry) {
  const Member& second = add_running_member("second");
  add_running_member("third");
  run_until_renewed();
  first.frozen = true;
  const Duration elapsed = run_until_leads(second);
  EXPECT_GE(elapsed, lease);
  EXPECT_LE(elapsed, lease + acquisition_time);
  run_for(100ms);
  EXPECT_THAT(list_roster(), ElementsAre("third", "second"));
  EXPECT_EQ(epoch_count, 2);
}

TEST_F(StateMachineTest, DisconnectedLeaderStopsAMarginBeforeItsSuccessorStarts) {
  const Member& second = add_running_member("second");
  const Term term = *first.term;
  first.set_connected(false);
  run_until([&] { return !first.term; });
  const Duration remaining_lease = first.state_machine.get_remaining_lease(term, now);
  EXPECT_GE(remaining_lease, lease / 10 - 1ms);
  EXPECT_GE(run_until_leads(second), remaining_lease);
}

TEST_F(StateMachineTest, AnotherClientsStandbyIsNeverRemoved) {
  Record foreign = make_registration_record(role, MemberId{"foreign"}, now);
  foreign.headers.clear();
  append(foreign);
  const Member& second = add_running_member("second");
  first.frozen = true;
  run_until_leads(second);
  run_for(70 * lease);
  EXPECT_THAT(list_roster(), ElementsAre("foreign", "second"));
}

TEST_F(StateMachineTest, DeadMembersAddABoundedDelayAndAreRemoved) {
  for (int i = 0; i < 100; ++i) append(make_registration_record(role, MemberId{"dead-" + std::to_string(i)}, now));
  const Member& second = add_running_member("second");
  run_until_renewed();
  first.frozen = true;
  EXPECT_LE(run_until_leads(second), lease + 60ms + acquisition_time);
  run_for(100ms);
  EXPECT_THAT(list_roster(), ElementsAre("second"));
}

TEST_F(StateMachineTest, OneOfManySlowStandbysAcquiresAnEpoch) {
  for (int i = 0; i < 10; ++i) add_running_member("standby-" + std::to_string(i)).latency = 80ms;
  first.state_machine.resign(*first.term);
  run_for(3 * lease);
  ASSERT_NE(find_leader(), nullptr);
  EXPECT_NE(find_leader(), &first);
  EXPECT_EQ(epoch_count, 2);
}

TEST_F(StateMachineTest, StandbyThatCannotReadAcquiresNoEpoch) {
  add_running_member("disconnected").can_read = false;
  run_for(10 * lease);
  EXPECT_EQ(find_leader(), &first);
  EXPECT_EQ(epoch_count, 1);
}

TEST_F(StateMachineTest, CrashedClaimantBlocksTheRoleOnlyUntilItsClaimExpires) {
  Member& second = add_running_member("second");
  const Member& third = add_running_member("third");
  first.state_machine.close();
  run_until([&] { return second.request.has_value(); });
  second.frozen = true;
  EXPECT_LE(run_until_leads(third), 2s + 20ms + acquisition_time);

  second.frozen = false;
  run_for(lease);
  EXPECT_EQ(find_leader(), &third);
  EXPECT_EQ(epoch_count, 2);
}

TEST_F(StateMachineTest, WithdrawnMemberAgesTheLeaseAndChallengesAtOnce) {
  Member& second = add_running_member("second", false);
  EXPECT_EQ(second.state_machine.find_holder(now), MemberId{"first"});
  first.frozen = true;
  run_for(2 * lease);
  EXPECT_EQ(second.state_machine.find_holder(now), std::nullopt);
  EXPECT_THAT(list_roster(), ElementsAre("first"));

  second.state_machine.set_candidate(true);
  EXPECT_LE(run_until_leads(second), acquisition_time);
}

TEST_F(StateMachineTest, WithdrawnLeaderLeadsUntilItResigns) {
  const Member& second = add_running_member("second");
  first.state_machine.set_candidate(false);
  run_for(3 * lease);
  ASSERT_EQ(find_leader(), &first);
  first.state_machine.resign(*first.term);
  EXPECT_LE(run_until_leads(second), acquisition_time + 2ms);
  EXPECT_THAT(list_roster(), ElementsAre("second"));
}

TEST_F(StateMachineTest, CleanExitClearsTheLeaseAndTheRegistration) {
  first.state_machine.close();
  run_until([&] { return first.state_machine.is_finished(); });
  EXPECT_EQ(fold_state(), RoleState{});
  EXPECT_LE(run_until_leads(add_member("first")), acquisition_time);
}

TEST_F(StateMachineTest, ExitAtAnyPointOfAChallengeLeavesTheRoleFree) {
  first.state_machine.close();
  run_for(100ms);
  for (Duration delay{}; delay <= acquisition_time; ++delay) {
    Member& short_lived = add_member("brief");
    run_for(delay);
    short_lived.state_machine.close();
    run_until([&] { return short_lived.state_machine.is_finished(); });
    ASSERT_EQ(fold_state(), RoleState{}) << delay.count();
  }
}

TEST_F(StateMachineTest, RestartedMemberMovesToTheEndOfTheRoster) {
  add_running_member("second").frozen = true;
  add_running_member("third");
  add_running_member("second");
  EXPECT_THAT(list_roster(), ElementsAre("first", "third", "second"));
}

TEST_F(StateMachineTest, MemberExpiryRemovesOnlyDeadStandbys) {
  add_running_member("dead").frozen = true;
  add_running_member("alive");
  run_for(61 * lease);
  EXPECT_THAT(list_roster(), ElementsAre("first", "alive"));
}

TEST_F(StateMachineTest, WallClockSkewHasNoEffect) {
  first.wall_clock_error = 1h;
  Member& second = add_running_member("second");
  second.wall_clock_error = -1h;
  run_for(3 * lease);
  EXPECT_EQ(find_leader(), &first);
  first.frozen = true;
  EXPECT_LE(run_until_leads(second), lease + acquisition_time);
}

TEST_F(StateMachineTest, LeaseDurationIsCappedAtTenMinutes) {
  append(make_lease_record(role, {MemberId{"forger"}, {9, 9}, Time::min(), Time::max()}, std::nullopt));
  run_for(10min - 1s);
  EXPECT_EQ(find_leader(), nullptr);
  EXPECT_LE(run_until_leads(first), 1s + acquisition_time);
}

TEST_F(StateMachineTest, LeaseThatDoesNotDecodeCountsForOneLease) {
  Record record = make_tombstone({role});
  record.value = "newer";
  append(record);
  run_for(lease - 1ms);
  EXPECT_EQ(find_leader(), nullptr);
  EXPECT_LE(run_until_leads(first), acquisition_time);
  EXPECT_THAT(log_lines, Contains(HasSubstr("does not decode")));
}

TEST_F(StateMachineTest, RenewalHasPriorityOverTheNextCommit) {
  const auto term = first.term;
  int commit_count = 0;
  for (const Time end = now + 5 * lease; now < end;) {
    const bool began = first.state_machine.try_begin_commit(now);
    run_for(began ? 100ms : 1ms);
    if (began) first.state_machine.end_commit(std::nullopt, now);
    commit_count += began ? 1 : 0;
  }
  EXPECT_EQ(first.term, term);
  EXPECT_GE(commit_count, 48);
}

TEST_F(StateMachineTest, LargeCommitStartsOnAFreshLease) {
  const auto term = first.term;
  run_until_renewed();
  run_for(300ms);
  first.state_machine.prepare_commit(8'000'000, now);
  while (!first.state_machine.try_begin_commit(now)) run_for(1ms);
  run_for(850ms);
  first.state_machine.end_commit(std::nullopt, now);
  run_for(lease);
  EXPECT_EQ(first.term, term);
}

TEST_F(StateMachineTest, FailedCommitEndsTheTermAndTheHolderWinsAgain) {
  add_running_member("second");
  const Term term = *first.term;
  ASSERT_TRUE(first.state_machine.try_begin_commit(now));
  first.state_machine.end_commit(Failure{.reason = "too large"}, now);
  EXPECT_FALSE(first.state_machine.is_leading(term));
  run_for(100ms);
  EXPECT_GT(first.term, term);
}

TEST_F(StateMachineTest, DuplicateMemberIdStandsByAndLogsAWarning) {
  log_lines.clear();
  const Member& duplicate = add_running_member("first");
  run_for(5 * lease);
  EXPECT_EQ(find_leader(), &first);
  EXPECT_EQ(epoch_count, 1);
  EXPECT_THAT(log_lines, ElementsAre(HasSubstr("same member id")));
  first.state_machine.close();
  run_until_leads(duplicate);
}

void inject_faults(Member& member, std::minstd_rand& random) {
  const auto chance = [&](unsigned one_in) { return random() % one_in == 0; };
  member.can_read = !chance(5);
  member.can_write = !chance(5);
  member.frozen = chance(6);
  member.loses_responses = chance(8);
  member.latency = Duration{1 + random() % (chance(3) ? 700 : 20)};
  member.state_machine.set_candidate(!chance(5));
  if (member.term && chance(3)) member.state_machine.resign(*member.term);
}

TEST(StateMachineUnderFaults, NeverTwoLeadersAndOneOnceTheFaultsStop) {
  for (unsigned seed = 1; seed <= 20 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::minstd_rand random{seed};
    ElectionSimulator simulator;
    const std::vector members{&simulator.add_member("a"), &simulator.add_member("b"), &simulator.add_member("c"),
                              &simulator.add_member("c")};
    for (int round = 0; round < 200; ++round) {
      inject_faults(*members[random() % members.size()], random);
      simulator.run_for(Duration{random() % 400});
    }
    EXPECT_GT(simulator.epoch_count, 1);

    for (Member* member : members) {
      member->set_connected(true);
      member->frozen = member->loses_responses = false;
      member->latency = 1ms;
      member->state_machine.set_candidate(true);
    }
    simulator.run_for(6s);
    ASSERT_NE(simulator.find_leader(), nullptr);
    simulator.log_lines.clear();
    simulator.run_for(3s);
    EXPECT_THAT(simulator.log_lines, IsEmpty());
  }
}

}  // namespace
}  // namespace layby::election
