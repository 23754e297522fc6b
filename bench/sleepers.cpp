// Usage: sleepers WAITS THREADS MAX_WAIT_US
// Threads that only sleep, for random times. No blocking handler can be called more often on this machine.

#include <print>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "record_counter.hpp"

int main(int argc, char** argv) {
  const std::vector<std::string> args{argv + 1, argv + argc};
  std::atomic<std::int64_t> remaining_count = std::stoll(args.at(0));
  layby::bench::RecordCounter counter{std::stoull(args.at(0))};
  const auto sleep = [&, max_us = std::stoll(args.at(2))] {
    std::minstd_rand random{std::random_device{}()};
    std::uniform_int_distribution<std::int64_t> microseconds{0, max_us};
    while (remaining_count-- > 0) {
      std::this_thread::sleep_for(std::chrono::microseconds{microseconds(random)});
      counter.add(0);
    }
  };
  std::vector<std::jthread> threads(std::stoul(args.at(1)));
  for (std::jthread& thread : threads) thread = std::jthread{sleep};
  threads.clear();
  std::println("{{{}}}", counter.format_json_fields());
}
