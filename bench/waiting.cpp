// Usage: waiting BROKER TOPIC SERVICE RECORDS KEYS CONCURRENCY MAX_WAIT_US later|blocking
// Runs a node until it is idle. Its handler takes a random time, for which it either sleeps or sets a timer.

#include <algorithm>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <print>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include <sys/prctl.h>

#include "connect.hpp"
#include "key_order_checker.hpp"
#include "layby/node.hpp"
#include "record_counter.hpp"

namespace {

using SteadyClock = std::chrono::steady_clock;

struct Call {
  SteadyClock::time_point due;
  layby::Delivery delivery;
  layby::Completion complete;
};

/// Stands for a client library's event loop: one thread that ends each call when it is due.
class Timer {
 public:
  explicit Timer(std::function<void(Call&)> end) : end_(std::move(end)) {}

  void add(Call call) {
    const std::scoped_lock lock{mutex_};
    if (call.due < wakes_at_) changed_.notify_one();
    added_.push_back(std::move(call));
  }

 private:
  void run(const std::stop_token& stop) {
    // Linux would add up to 50 µs to each wait.
    prctl(PR_SET_TIMERSLACK, 1);
    std::vector<Call> calls;
    while (!stop.stop_requested()) {
      take_added(calls, stop);
      for (const auto now = SteadyClock::now(); !calls.empty() && calls.front().due <= now; calls.pop_back()) {
        std::ranges::pop_heap(calls, std::greater{}, &Call::due);
        end_(calls.back());
      }
    }
  }

  void take_added(std::vector<Call>& calls, const std::stop_token& stop) {
    {
      std::unique_lock lock{mutex_};
      wakes_at_ = calls.empty() ? SteadyClock::now() + std::chrono::seconds{1} : calls.front().due;
      changed_.wait_until(lock, stop, wakes_at_, [&] { return !added_.empty(); });
      wakes_at_ = {};
      taken_.swap(added_);
    }
    for (Call& call : taken_) {
      calls.push_back(std::move(call));
      std::ranges::push_heap(calls, std::greater{}, &Call::due);
    }
    taken_.clear();
  }

  std::function<void(Call&)> end_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::vector<Call> added_;
  std::vector<Call> taken_;
  SteadyClock::time_point wakes_at_;
  std::jthread thread_{[this](const std::stop_token& stop) { run(stop); }};
};

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> args{argv + 1, argv + argc};
  layby::bench::RecordCounter counter{std::stoull(args.at(3))};
  layby::bench::KeyOrderChecker order_checker{std::stoull(args.at(4))};
  const layby::Subscription subscription{
      .topics = {args.at(1)}, .start = layby::earliest, .concurrency = std::stoi(args.at(5))};

  std::atomic<SteadyClock::rep> total_lateness = 0;
  const auto pick_due_time = [max_ns = std::stoll(args.at(6)) * 1000] {
    thread_local std::minstd_rand random{std::random_device{}()};
    return SteadyClock::now() +
           std::chrono::nanoseconds{std::uniform_int_distribution<std::int64_t>{0, max_ns}(random)};
  };
  const auto record_completion = [&](const layby::Delivery& delivery, SteadyClock::time_point due_at) {
    total_lateness += (SteadyClock::now() - due_at).count();
    order_checker.add(delivery);
    counter.add(delivery.offset());
    return layby::ok();
  };

  layby::Node node{
      layby::bench::connect(args.at(0)), args.at(2), {.log = layby::log_to_stderr(layby::LogLevel::error)}};
  Timer timer{[&](Call& call) { call.complete(record_completion(call.delivery, call.due)); }};
  if (args.at(7) == "blocking") {
    node.subscribe(subscription, [&](const layby::Delivery& delivery) {
      const auto until = pick_due_time();
      std::this_thread::sleep_until(until);
      return record_completion(delivery, until);
    });
  } else {
    node.subscribe(subscription, [&](const layby::Delivery& delivery, layby::Completion complete) {
      timer.add({.due = pick_due_time(), .delivery = delivery, .complete = std::move(complete)});
    });
  }
  node.run_until_idle();
  std::println(R"({{{}, "out_of_order": {}, "late_s": {}}})", counter.format_json_fields(),
               order_checker.get_violation_count(),
               std::chrono::duration<double>{SteadyClock::duration{total_lateness}}.count());
}
