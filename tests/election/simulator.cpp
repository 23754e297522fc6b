#include "election/simulator.hpp"

#include <algorithm>
#include <utility>

#include <gtest/gtest.h>

namespace layby::election {

ElectionSimulator::Member& ElectionSimulator::add_member(const std::string& name, bool candidate) {
  const core::Logger log{[this](LogLevel, std::string_view line) { log_lines.emplace_back(line); }};
  Member& member =
      members_.emplace_back(Member{ElectionStateMachine{role, MemberId{name}, ElectionTiming{lease}, false, log}});
  member.state_machine.set_candidate(candidate);
  return member;
}

void ElectionSimulator::append(Record record) {
  record.offset = std::ssize(log_);
  log_.push_back(std::move(record));
}

void ElectionSimulator::run_for(Duration duration) {
  for (const Time end = now + duration; now < end; now += Duration{1}) {
    for (Member& member : members_) {
      if (member.request && member.can_write && now >= member.request_arrives_at) {
        execute_request(member, *std::exchange(member.request, std::nullopt));
      }
      if (!member.frozen) step_member(member);
    }
    assert_single_leader();
  }
}

Duration ElectionSimulator::run_until(const std::function<bool()>& condition) {
  const Time start = now;
  while (!condition() && now - start < std::chrono::minutes{1}) run_for(Duration{1});
  EXPECT_TRUE(condition());
  return now - start;
}

Duration ElectionSimulator::run_until_leads(const Member& member) {
  return run_until([&] { return find_leader() == &member; });
}

void ElectionSimulator::step_member(Member& member) {
  ElectionStateMachine& state_machine = member.state_machine;
  state_machine.check_deadlines(now);
  if (member.can_read) {
    for (; member.position < std::ssize(log_); ++member.position) {
      if (const auto decoded = decode_record(log_[static_cast<std::size_t>(member.position)]))
        state_machine.apply_record(*decoded, now);
    }
    state_machine.advance_position(member.position, now);
  }
  if (member.response && now >= member.response_arrives_at) std::exchange(member.response, nullptr)();

  if (member.term && !state_machine.is_leading(*member.term)) member.term.reset();
  state_machine.release_ended_term();
  if (const auto term = state_machine.take_term()) {
    EXPECT_GT(*term, std::exchange(highest_term_, *term));
    member.term = term;
  }
  if (auto effect = state_machine.next_effect(now, now + member.wall_clock_error)) {
    if (!std::holds_alternative<ReleaseWriter>(*effect)) member.request = std::move(effect);
    member.request_arrives_at = now + member.latency;
  }
}

void ElectionSimulator::execute_request(Member& member, const Effect& request) {
  ElectionStateMachine& state_machine = member.state_machine;
  const auto current = [this] { return FencingToken{1, static_cast<std::int16_t>(epoch_count)}; };
  member.response_arrives_at = now + member.latency;

  if (std::holds_alternative<AcquireEpoch>(request)) {
    ++epoch_count;
    member.token = current();
    member.response = [&state_machine, &member] { state_machine.on_epoch_acquired(member.token); };
  } else if (const auto* write = std::get_if<WriteLease>(&request); write && member.token != current()) {
    member.response = [this, &state_machine] { state_machine.on_failure({.fenced = true, .reason = "fenced"}, now); };
  } else {
    for (const Record& record : write ? std::vector{write->record} : std::get<AppendRecords>(request).records)
      append(record);
    member.response = [this, &state_machine, offset = log_.back().offset] { state_machine.on_stored(offset, now); };
  }
  if (member.loses_responses)
    member.response = [this, &state_machine] { state_machine.on_failure({.reason = "timed out"}, now); };
}

void ElectionSimulator::assert_single_leader() {
  // A frozen member must detect the expiry from its clock as soon as it resumes.
  ASSERT_LE(std::ranges::count_if(members_, [](const Member& member) { return member.term && !member.frozen; }), 1);
}

const ElectionSimulator::Member* ElectionSimulator::find_leader() const {
  const auto leader =
      std::ranges::find_if(members_, [](const Member& member) { return member.term && !member.frozen; });
  return leader == members_.end() ? nullptr : &*leader;
}

std::vector<std::string> ElectionSimulator::list_roster() const {
  std::vector<std::string> names;
  for (const Registration& registration : fold_state().roster) names.push_back(registration.member.str());
  return names;
}

}  // namespace layby::election
