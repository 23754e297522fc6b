#include "ops/leader/pacer.hpp"

#include <chrono>
#include <cstdint>
#include <deque>
#include <optional>

#include <gtest/gtest.h>

namespace layby::ops {
namespace {

using namespace std::chrono_literals;

/// A job on a service that calls each entry at once while it is up, and answers after `latency`.
class JobPacing : public testing::Test {
 protected:
  /// Returns the number of calls that started.
  std::uint64_t run_for(Duration duration, bool is_up = true) {
    const std::uint64_t initial_call_count = call_count;
    for (const Time end = now + duration; now < end; now += 50ms) {
      for (; !answer_times.empty() && answer_times.front() <= now; answer_times.pop_front()) {
        pacer.record_answer(now - send_times.front());
        send_times.pop_front();
      }
      const std::uint64_t allowance = pacer.get_allowance(rate, {send_times.size(), send_times.size()}, now);
      for (std::uint64_t i = 0; i < allowance; ++i) pacer.record_send();
      send_times.insert(send_times.end(), allowance, now);
      sent_count += allowance;
      for (; is_up && call_count < sent_count; ++call_count) answer_times.push_back(now + latency);
    }
    return call_count - initial_call_count;
  }

  Pacer pacer;
  std::optional<std::uint32_t> rate = 20;
  std::uint64_t sent_count = 0;
  Time now{1h};
  Duration latency = 50ms;
  std::uint64_t call_count = 0;
  std::deque<Time> send_times;
  std::deque<Time> answer_times;
};

TEST_F(JobPacing, AServiceThatStartsLateGetsNoBurst) {
  run_for(1min, false);
  EXPECT_LE(run_for(1s), 20U);
  EXPECT_NEAR(run_for(10s), 200, 2);
}

TEST_F(JobPacing, AServiceThatRestartsDuringTheJobGetsNoBurst) {
  run_for(5s);
  run_for(1min, false);
  EXPECT_LE(run_for(1s), 21U);
}

TEST_F(JobPacing, ASecondRestartSoonAfterTheFirstGetsNoBurst) {
  run_for(1min, false);
  run_for(2s);
  run_for(1min, false);
  EXPECT_LE(run_for(1s), 21U);
}

TEST_F(JobPacing, SlowCallsDoNotLowerTheRate) {
  latency = 5s;
  run_for(10s);
  EXPECT_NEAR(run_for(20s), 400, 2);
}

TEST_F(JobPacing, ALowRateIsReached) {
  rate = 1;
  latency = 300ms;
  EXPECT_NEAR(run_for(30s), 30, 1);
}

TEST_F(JobPacing, AJobWithoutARateFillsItsWindow) {
  rate.reset();
  EXPECT_EQ(run_for(50ms), Pacer::min_window);
}

}  // namespace
}  // namespace layby::ops
