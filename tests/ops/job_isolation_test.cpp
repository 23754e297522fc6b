#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "ledger/messages.hpp"
#include "ops/leader/job_runner.hpp"
#include "samples.hpp"

namespace layby::ops {
namespace {

/// A retry job on simulated services, which answer each command at the step after they read it.
class JobIsolation : public testing::Test, public AggregateHarness {
 protected:
  /// Parks the entries 0 to `entry_count` - 1, the first `mail_count` in the service "mail" and the rest in "orders".
  void start_job(std::uint64_t entry_count, std::uint64_t mail_count, std::optional<std::uint32_t> rate) {
    run_batch([&](Aggregate& aggregate) {
      for (std::uint64_t number = 0; number < entry_count; ++number) {
        aggregate.handle(
            make_parked_view(number, 1, number < mail_count ? SubscriptionId{"mail"} : get_sample_subscription()));
      }
    });
    handle_inputs(JobCommand{.job = "j", .by = "on-call", .filter = ""});
    run_for(50ms);
    handle_inputs(JobCommand{.verb = JobCommand::Verb::start, .job = "j", .by = "on-call", .rate = rate});
  }

  void run_for(Duration duration) {
    for (const Time end = now + duration; now < end; now += 50ms) {
      const auto step = [&](Aggregate& aggregate) {
        for (const Action& command : std::exchange(unread_commands, {})) read_command(aggregate, command);
        runner->run_step(aggregate, [](const Action&) { return Route{}; }, now);
      };
      unread_commands.append_range(run_batch(step).commands);
    }
  }

  void read_command(Aggregate& aggregate, const Action& command) {
    ledger::validate(command);
    const std::string& service = command.subscription.service;
    if (stopped_services.contains(service)) return unread_commands.push_back(command);
    if (command.ref->parking->ledger != "first-ledger") {
      return aggregate.handle(make_answer(command, Answer::Result::not_parked, 2));
    }
    calls[service].push_back(command.ref->parking->number);
    if (command.ref->parking->number >= hanging_count) aggregate.handle(make_answer(command, Answer::Result::done, 2));
  }

  std::optional<JobRunner> runner{view};
  std::set<std::string> stopped_services;
  /// The retries of the entries below this number never end.
  std::uint64_t hanging_count = 0;
  std::vector<Action> unread_commands;
  /// The numbers of the entries that each service has retried, in order.
  std::map<std::string, std::vector<std::uint64_t>> calls;
};

TEST_F(JobIsolation, AStoppedServiceDoesNotDelayAnother) {
  stopped_services = {"mail"};
  start_job(700, 400, std::nullopt);
  run_for(1s);
  EXPECT_EQ(calls["orders"].size(), 300U);
  EXPECT_EQ(unread_commands.size(), 256U);

  // A new leader finds the deferred entries.
  runner.emplace(view);
  run_for(100ms);
  EXPECT_EQ(unread_commands.size(), 256U);
  stopped_services.clear();
  run_for(1s);
  EXPECT_EQ(calls["mail"].size(), 400U);
  EXPECT_TRUE(std::ranges::is_sorted(calls["mail"]));
  EXPECT_EQ(view.find_job("j")->state, Job::State::finished);
  EXPECT_EQ(view.find_job("j")->done_count, 700U);
}

TEST_F(JobIsolation, APacedJobKeepsItsRateAndSendsAStoppedServiceNoBurst) {
  stopped_services = {"mail"};
  start_job(400, 100, 20);
  run_for(10s);
  EXPECT_NEAR(calls["orders"].size(), 190, 3);

  stopped_services.clear();
  run_for(1s);
  EXPECT_LE(calls["mail"].size(), 21U);
  run_for(10s);
  EXPECT_EQ(view.find_job("j")->state, Job::State::finished);
}

TEST_F(JobIsolation, HangingRetriesDoNotDelayOtherKeysOfAPacedJob) {
  hanging_count = 30;
  start_job(200, 0, 10);
  run_for(10s);
  EXPECT_NEAR(calls["orders"].size(), 100, 5);
  EXPECT_TRUE(view.get_action_table().list_actions({}, {}, 10).empty());
}

TEST_F(JobIsolation, AServiceWhoseRetriesAllHangGetsABoundedNumber) {
  hanging_count = 400;
  start_job(400, 0, 100);
  run_for(10s);
  EXPECT_EQ(calls["orders"].size(), 256U);
}

}  // namespace
}  // namespace layby::ops
