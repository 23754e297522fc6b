#include <gmock/gmock.h>

#include "ops/leader/job_runner.hpp"
#include "samples.hpp"

namespace layby::ops {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using Result = Answer::Result;
using State = Job::State;
using Verb = JobCommand::Verb;

class OpsJobs : public testing::Test, public AggregateHarness {
 protected:
  void park_entries(std::uint64_t from, std::uint64_t to) {
    run_batch([&](Aggregate& aggregate) {
      for (std::uint64_t number = from; number < to; ++number) aggregate.handle(make_parked_view(number));
    });
  }

  /// Returns the number of records that `command` adds to the log.
  std::size_t send_command(JobCommand command) {
    if (command.job.empty()) command.job = "j";
    command.by = "on-call";
    const Record record = to_record(command, Topics{{}, "ops"});
    const auto decoded = std::get<JobCommand>(decode_command({.key = record.key, .value = record.value}));
    const WriteBatch batch = run_batch([&](Aggregate& aggregate) { aggregate.handle(decoded); });
    return batch.changes.size() + batch.totals.size() + batch.removed_keys.size();
  }

  std::vector<Action> run_step() {
    const Router route = [](const Action&) { return Route{}; };
    return run_batch([&](Aggregate& aggregate) { runner->run_step(aggregate, route, now); }).commands;
  }

  void prepare(const std::string& filter = "", Action::Kind kind = Action::Kind::retry) {
    send_command({.kind = kind, .filter = filter});
    while (get_job().state == State::preparing) ASSERT_THAT(run_step(), IsEmpty());
  }

  void answer_all(const std::vector<Action>& actions, Result result = Result::done) {
    run_batch([&](Aggregate& aggregate) {
      for (const Action& action : actions) aggregate.handle(make_answer(action, result, 2));
    });
  }

  void expire_records(Duration retention) {
    for (auto keys = view.get_expiry_scanner().find_expired_keys(now, retention, 100); !keys.empty();
         keys = view.get_expiry_scanner().find_expired_keys(now, retention, 100)) {
      run_batch([&](Aggregate& aggregate) {
        std::ranges::for_each(keys, std::bind_front(&Aggregate::remove_log_key, &aggregate));
      });
    }
  }

  [[nodiscard]] Job get_job(const std::string& id = "j") const { return view.find_job(id).value(); }

  std::optional<JobRunner> runner{view};
};

TEST_F(OpsJobs, OnlyThePreviewedParkingsAndRecordsAreAffected) {
  ParkedView draining = make_parked_view(9);
  draining.status = Status::draining;
  handle_inputs(make_parked_view(1), make_parked_view(2), make_parked_view(3),
                make_parked_view(4, 1, {"mail", "default"}), draining);
  prepare("service=orders", Action::Kind::skip_all);
  EXPECT_EQ(get_job().entry_count, 3U);
  EXPECT_EQ(get_job().record_count, 9U);
  EXPECT_THAT(run_step(), IsEmpty());

  ParkedView grown = make_parked_view(1, 2);
  grown.tail = 7;
  ParkedView advanced = make_parked_view(2, 2);
  advanced.head = 1;
  handle_inputs(make_parked_view(0), make_parked_view(5), grown, advanced,
                make_resolution(make_parked_view(3), Outcome::resolved));
  send_command({.verb = Verb::start, .note = "fixed"});
  const std::vector<Action> sent = run_step();
  EXPECT_THAT(sent, ElementsAre(make_action(make_parked_view(1), "job-j-0", Action::Kind::skip_all)));
  EXPECT_EQ(get_job().state, State::running);

  answer_all(sent);
  answer_all(sent);
  EXPECT_EQ(get_job().state, State::finished);
  EXPECT_EQ(get_job().done_count, 1U);
  EXPECT_EQ(get_job().refused_count, 2U);
  const auto problems = view.get_action_table().list_job_problems("j", 0, 10);
  ASSERT_THAT(problems, SizeIs(2));
  EXPECT_THAT(problems[0].get_verdict()->detail, HasSubstr("another record"));
  EXPECT_THAT(problems[1].get_verdict()->detail, HasSubstr("already resolved"));
  EXPECT_THAT(view.get_action_table().list_entry_actions(get_entry_id(make_parked_view(1)), 10), SizeIs(1));
  EXPECT_THAT(view.get_action_table().list_actions({}, {}, 10), IsEmpty());
}

TEST_F(OpsJobs, EachEntryIsSentOnceThoughTheLeaderChangesAtEveryStep) {
  constexpr std::uint64_t entries = 11'500;
  park_entries(0, entries);
  send_command({.filter = ""});
  run_step();
  ASSERT_EQ(get_job().state, State::preparing);
  std::vector<std::uint64_t> sent;
  while (get_job().state != State::finished) {
    runner.emplace(view);
    send_command({.filter = ""});
    send_command({.verb = Verb::start});
    const std::vector<Action> actions = run_step();
    for (const Action& action : actions) sent.push_back(action.ref->parking->number);
    answer_all(actions);
  }
  ASSERT_EQ(sent.size(), entries);
  EXPECT_EQ(std::ranges::adjacent_find(sent, std::greater_equal{}), sent.end());
  EXPECT_EQ(get_job().done_count, entries);
}

TEST_F(OpsJobs, ADuplicateCommandAddsNoLogRecord) {
  park_entries(0, 2);
  EXPECT_EQ(send_command({.verb = Verb::start}), 0U);
  prepare();
  EXPECT_EQ(send_command({.filter = ""}), 0U);
  for (const JobCommand& command : {JobCommand{Verb::start}, {.verb = Verb::pace, .rate = 5}, {Verb::cancel}}) {
    EXPECT_EQ(send_command(command), 1U);
    EXPECT_EQ(send_command(command), 0U);
  }
  EXPECT_EQ(send_command({.verb = Verb::start}), 0U);
  EXPECT_THAT(run_step(), IsEmpty());
}

TEST_F(OpsJobs, ASelectionHasEachEntryOnceAndRefusesThoseThatAreUnknown) {
  park_entries(0, 2);
  send_command(
      {.ids = {get_entry_id(make_parked_view(1)), std::string(20, '0'), get_entry_id(make_parked_view(1)) + "@0:2"}});
  EXPECT_EQ(get_job().entry_count, 2U);
  send_command({.verb = Verb::start, .note = "fixed"});
  const std::vector<Action> sent = run_step();
  EXPECT_THAT(sent, ElementsAre(make_action(make_parked_view(1), "job-j-0")));
  answer_all(sent, Result::failed);
  EXPECT_EQ(get_job().state, State::finished);
  EXPECT_EQ(get_job().failed_count, 1U);
  EXPECT_EQ(view.get_action_table().list_job_problems("j", 1, 10).at(0).get_verdict()->detail,
            "there is no such entry");
}

TEST_F(OpsJobs, TheRateHoldsWithNoBurstAfterAPause) {
  park_entries(0, 1000);
  prepare();
  send_command({.verb = Verb::start, .rate = 20});
  const auto run_for = [&](Duration time) {
    const std::uint64_t before = get_job().next_index;
    for (const Time end = now + time; now < end; now += 50ms) answer_all(run_step());
    return get_job().next_index - before;
  };
  EXPECT_NEAR(run_for(5s), 100, 1);
  now += 1h;
  EXPECT_NEAR(run_for(1s), 25, 1);
  send_command({.verb = Verb::pace, .rate = 1});
  EXPECT_NEAR(run_for(10s), 10, 1);
}

TEST_F(OpsJobs, TheWindowLimitsPendingEntriesAndCancellingStopsTheRest) {
  park_entries(0, 1000);
  prepare();
  send_command({.verb = Verb::start});
  const std::vector<Action> sent = run_step();
  EXPECT_THAT(sent, SizeIs(Pacer::min_window));
  now += 1min;
  EXPECT_THAT(run_step(), IsEmpty());
  send_command({.verb = Verb::cancel});
  answer_all(sent);
  EXPECT_THAT(run_step(), IsEmpty());
  EXPECT_EQ(get_job().state, State::cancelled);
  EXPECT_EQ(get_job().done_count, sent.size());
}

TEST_F(OpsJobs, PreviewsThatAreNotStartedExpire) {
  park_entries(0, 2);
  for (std::size_t i = 0; i <= JobRunner::max_preview_count; ++i, now += 1s) {
    send_command({.job = std::to_string(i), .ids = {get_entry_id(make_parked_view(1))}});
  }
  run_step();
  EXPECT_EQ(get_job("0").state, State::cancelled);
  EXPECT_THAT(view.read_job_set("0", 0, 1), IsEmpty());
  EXPECT_EQ(send_command({.verb = Verb::start, .job = "0"}), 0U);
  send_command({.verb = Verb::start, .job = "1"});
  now += JobRunner::preview_timeout;
  run_step();
  EXPECT_THAT(view.get_job_table().list_open_jobs(), ElementsAre(Field(&Job::id, "1")));
}

TEST_F(OpsJobs, AllRecordsOfAResolvedBacklogExpire) {
  park_entries(0, 1200);
  prepare();
  send_command({.verb = Verb::start});
  while (get_job().state != State::finished) answer_all(run_step());
  run_batch([](Aggregate& aggregate) {
    for (std::uint64_t number = 0; number < 1200; ++number)
      aggregate.handle(make_resolution(make_parked_view(number), Outcome::retried));
  });
  const std::size_t keys = log.size();
  now += 1h;
  expire_records(24h);
  EXPECT_EQ(log.size(), keys);
  now += std::chrono::days{31};
  expire_records(24h);
  EXPECT_THAT(log, ElementsAre(testing::Key(testing::StartsWith("shard/"))));
  EXPECT_FALSE(view.find_job("j"));
}

TEST_F(OpsJobs, AnAnswerThatComesAfterItsEntryExpiredStillEndsTheJob) {
  park_entries(0, 1);
  prepare();
  send_command({.verb = Verb::start});
  const std::vector<Action> sent = run_step();
  handle_inputs(make_resolution(make_parked_view(0), Outcome::unknown));
  now += 2h;
  for (int pass = 0; pass < 2; ++pass) expire_records(1h);
  ASSERT_FALSE(view.find_entry(get_entry_id(make_parked_view(0))));
  answer_all(sent, Result::not_parked);
  EXPECT_EQ(get_job().state, State::finished);
}

TEST_F(OpsJobs, AnEntryThatStaysOpenKeepsOnlyTheHistoryThatItShows) {
  park_entries(0, 1);
  for (int i = 0; i < ActionTable::max_history_length + 5; ++i, now += 1s)
    request_action(make_action(make_parked_view(0), std::to_string(i)));
  expire_records(24h);
  EXPECT_TRUE(view.find_action("0"));
  now += 25h;
  expire_records(24h);
  EXPECT_FALSE(view.find_action("4"));
  EXPECT_THAT(view.get_action_table().list_entry_actions(get_entry_id(make_parked_view(0)), 1000),
              SizeIs(ActionTable::max_history_length));
}

}  // namespace
}  // namespace layby::ops
