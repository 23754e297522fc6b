#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "election/state_machine.hpp"

namespace layby::election {

/// Runs the state machines of one role against an in-memory broker, in steps of 1 ms. Each step asserts that at most
/// one member leads and that terms increase.
class ElectionSimulator {
 public:
  static constexpr Duration lease{1'000};

  struct Member {
    ElectionStateMachine state_machine;
    /// The term that its user holds.
    std::optional<Term> term{};
    /// Whether its requests reach the broker, and whether records reach it.
    bool can_write = true;
    bool can_read = true;
    /// The process is suspended, including its timers.
    bool frozen = false;
    /// Its requests are executed, but reported as failed.
    bool loses_responses = false;
    Duration latency{1};
    Duration wall_clock_error{};

    Offset position = 0;
    std::optional<Effect> request{};
    Time request_arrives_at{};
    std::function<void()> response{};
    Time response_arrives_at{};
    FencingToken token{};

    void set_connected(bool connected) { can_read = can_write = connected; }
  };

  Member& add_member(const std::string& name, bool candidate = true);
  void append(Record record);
  void run_for(Duration duration);
  /// Returns the elapsed time. Fails the test after a minute.
  Duration run_until(const std::function<bool()>& condition);
  Duration run_until_leads(const Member& member);

  [[nodiscard]] const Member* find_leader() const;
  [[nodiscard]] RoleState fold_state() const { return RoleState::fold(role, log_); }
  [[nodiscard]] std::vector<std::string> list_roster() const;

  const Role role{"role"};
  Time now{Duration{1'000'000}};
  int epoch_count = 0;
  std::vector<std::string> log_lines;

 private:
  void step_member(Member& member);
  void execute_request(Member& member, const Effect& request);
  void assert_single_leader();

  std::deque<Member> members_;
  std::vector<Record> log_;
  Term highest_term_;
};

}  // namespace layby::election
