#include <algorithm>
#include <array>
#include <list>
#include <random>
#include <set>

#include <boost/json/parse.hpp>
#include <gtest/gtest.h>

#include "ledger/held.hpp"
#include "subscription/shard/shard_harness.hpp"

namespace layby::subscription {
namespace {

using namespace std::chrono_literals;

/// Drives a shard with tiny limits through random traffic, verdicts, actions and crashes, and checks every call.
class RandomScenario {
 public:
  explicit RandomScenario(unsigned seed)
      : random_(seed),
        harness_({.concurrency = 4,
                  .timeout = 2s,
                  .attempts = 2,
                  .retries = {.max_retries = 3, .backoff = 300ms, .max_backoff = 2s},
                  .outage_after = 4},
                 {.max_queue_count = 6 + get_random_below(20),
                  .max_memory_bytes = 600,
                  .max_buffered_bytes = 300,
                  .max_buffered_bytes_per_key = 60,
                  .target_commit_bytes = 200 + get_random_below(2000),
                  .target_commit_entries = 2 + get_random_below(10)},
                 2) {
    harness_.batch_size = 1 + get_random_below(12);
  }

  /// With `sends_subscription_actions`, it also sends pause, resume, stop_intake, and seeks to the current offsets.
  void run_random_steps(bool sends_subscription_actions = false) {
    for (int step = 0; step < 1500 && !testing::Test::HasFailure(); ++step) {
      const unsigned percentile = get_random_below(100);
      if (percentile < 14)
        produce();
      else if (percentile < 48)
        start_call();
      else if (percentile < 74)
        end_call(get_random_verdict());
      else if (percentile < 84)
        advance_commit();
      else if (percentile < 92)
        harness_.advance_time(Duration{get_random_below(400)});
      else if (percentile < 96)
        harness_.load_next_held_record();
      else if (percentile < 98 && sends_subscription_actions)
        send_subscription_action();
      else if (percentile < 99)
        send_entry_action();
      else if (get_random_below(2) == 0)
        simulate_crash();
    }
  }

  /// A consumer that starts at the next offsets, given the held records, must get exactly the remaining records.
  void expect_consistent_drain() {
    finish_open_work();
    harness_.send_action(harness_.make_subscription_action(Action::Kind::stop_intake));
    for (int round = 0; round < 100 && (round == 0 || !is_drained()); ++round) run_for(20s);
    ASSERT_TRUE(is_drained());

    std::multiset<std::string> accounted(skipped_.begin(), skipped_.end());
    for (const Record& record : harness_.emitted) accounted.insert(*record.value);
    for (const auto& [name, bytes] : harness_.held) accounted.emplace(*ledger::HeldRecord{bytes}.record().value);
    for (const ledger::Position& position : harness_.state.checkpoint()->positions) {
      EXPECT_TRUE(position.pending_keys.empty());
      for (const Record& record : std::span{harness_.source[position.partition]}.subspan(position.next_offset)) {
        accounted.insert(*record.value);
      }
    }
    EXPECT_EQ(accounted, produced_);
    harness_.send_action(harness_.make_subscription_action(Action::Kind::resume));
  }

  void run_to_completion() {
    finish_open_work();
    for (int round = 0; round < 1000 && !(harness_.shard->is_idle() && harness_.list_parked().empty() && round > 0);
         ++round) {
      for (const ParkedView& view : harness_.list_parked())
        harness_.send_action(ShardHarness::make_action(Action::Kind::retry, view));
      run_for(20s);
    }
  }

  void expect_each_record_done_once() {
    EXPECT_TRUE(harness_.shard->is_idle());
    EXPECT_TRUE(harness_.list_parked().empty());
    EXPECT_TRUE(harness_.held.empty());
    std::multiset<std::string> done(skipped_.begin(), skipped_.end());
    for (const Record& record : harness_.emitted) done.insert(*record.value);
    EXPECT_EQ(done, produced_);
    EXPECT_EQ(harness_.archive.size(), skipped_.size());
    EXPECT_EQ(harness_.answers.size(), harness_.commands.size());
    for (const Action& action : harness_.commands) EXPECT_TRUE(harness_.find_answer(action));
  }

 private:
  unsigned get_random_below(std::size_t bound) { return static_cast<unsigned>(random_() % bound); }

  [[nodiscard]] bool is_drained() const {
    return harness_.state.lifecycle().has_reached(ledger::Retirement::Step::drained);
  }

  void finish_open_work() {
    while (!calls_.empty()) end_call(ok());
    if (commit_) advance_commit();
    while (harness_.load_next_held_record()) {
    }
  }

  void run_for(Duration duration) {
    harness_.run_for(duration, [&](const Delivery& delivery) {
      record_commit(succeeded_);
      check_delivery(delivery);
      return record_success(delivery);
    });
    record_commit(succeeded_);
  }

  void send_subscription_action() {
    using enum Action::Kind;
    const Action::Kind kind = std::array{pause, pause, resume, resume, stop_intake, seek}[get_random_below(6)];
    std::vector<Move> moves;
    if (kind == seek) {
      finish_open_work();
      advance_commit();
      finish_open_work();
      for (const ledger::Position& position : harness_.state.checkpoint()->positions) {
        if (position.pending_keys.empty()) moves.push_back({position.topic, position.partition, position.next_offset});
      }
    }
    harness_.send_action(harness_.make_subscription_action(kind, std::move(moves)));
  }

  void produce() {
    const unsigned key = get_random_below(3) == 0 ? get_random_below(12) : get_random_below(2);
    const std::string value = std::to_string(produced_.size());
    produced_.insert(value);
    const auto name = key == 11 ? std::nullopt : std::optional{std::string(key * 4, 'k')};
    if (name) values_by_key_[*name].push_back(value);
    harness_.produce(name, value, static_cast<Partition>(key % 2));
  }

  void check_delivery(const Delivery& delivery) {
    const std::string value{delivery.value()};
    EXPECT_FALSE(succeeded_.contains(value)) << value << " was delivered again without a crash";
    EXPECT_FALSE(skipped_.contains(value)) << value << " was skipped";
    if (!delivery.key()) return;
    for (const Call& open : calls_) EXPECT_NE(open.delivery.key(), delivery.key()) << "two calls for one key";
    for (const std::string& earlier : values_by_key_[std::string{*delivery.key()}]) {
      if (earlier == value) break;
      EXPECT_TRUE(succeeded_.contains(earlier) || skipped_.contains(earlier)) << value << " overtakes " << earlier;
    }
  }

  void start_call() {
    if (harness_.shard->count_open_calls() >= harness_.options.concurrency) return;
    if (auto call = harness_.start_next_call()) {
      check_delivery(call->delivery);
      calls_.push_back(std::move(*call));
    }
  }

  Verdict get_random_verdict() {
    const unsigned percentile = get_random_below(100);
    return percentile < 65   ? ok()
           : percentile < 90 ? retry("r")
           : percentile < 94 ? reject("j")
           : percentile < 97 ? unavailable("u")
                             : unreachable("c");
  }

  Verdict record_success(const Delivery& delivery) {
    succeeded_.emplace(delivery.value());
    return ok({{.topic = "out", .value = std::string{delivery.value()}}});
  }

  void end_call(const Verdict& verdict) {
    if (calls_.empty()) return;
    const auto call = std::next(calls_.begin(), get_random_below(calls_.size()));
    harness_.finish_call(*call, verdict.kind == Verdict::Kind::ok ? record_success(call->delivery) : verdict);
    calls_.erase(call);
  }

  void advance_commit() {
    if (commit_) {
      harness_.store_commit(*commit_);
      record_commit(committing_);
      harness_.shard->finish_commit(*commit_);
      commit_.reset();
    } else if (harness_.shard->get_commit_urgency() != Shard::Urgency::none) {
      commit_ = harness_.shard->begin_commit();
      committing_ = succeeded_;
    }
  }

  void record_commit(const std::set<std::string>& succeeded) {
    committed_ = succeeded;
    for (; archived_count_ < harness_.archive.size(); ++archived_count_) {
      skipped_.emplace(boost::json::parse(harness_.archive[archived_count_]).at("record").at("value").as_string());
    }
  }

  void send_entry_action() {
    const auto parked = harness_.list_parked();
    if (!parked.empty())
      harness_.send_action(ShardHarness::make_action(static_cast<Action::Kind>(get_random_below(5)),
                                                     parked[get_random_below(parked.size())]));
  }

  void simulate_crash() {
    if (commit_ && get_random_below(2) == 0) {
      harness_.store_commit(*commit_);
      record_commit(committing_);
    }
    commit_.reset();
    calls_.clear();
    succeeded_ = committed_;
    harness_.take_over(false);
  }

  std::mt19937 random_;
  ShardHarness harness_;
  std::multiset<std::string> produced_;
  std::map<std::string, std::vector<std::string>> values_by_key_;
  std::list<Call> calls_;
  std::optional<Commit> commit_;
  std::set<std::string> succeeded_;
  std::set<std::string> committing_;
  std::set<std::string> committed_;
  std::set<std::string> skipped_;
  std::size_t archived_count_ = 0;
};

// --gtest_repeat=N runs further seeds.
TEST(RandomShard, KeepsOrderLosesNothingAndEmitsExactlyOnce) {
  static unsigned seed = 0;
  for (const unsigned last = seed + 200; seed < last && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    RandomScenario scenario{seed};
    scenario.run_random_steps();
    scenario.run_to_completion();
    scenario.expect_each_record_done_once();
  }
}

TEST(RandomShard, DrainsConsistentlyAtAnyPointAndResumes) {
  static unsigned seed = 0;
  for (const unsigned last = seed + 100; seed < last && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    RandomScenario scenario{seed};
    scenario.run_random_steps(true);
    scenario.expect_consistent_drain();
    scenario.run_to_completion();
    scenario.expect_each_record_done_once();
  }
}

}  // namespace
}  // namespace layby::subscription
