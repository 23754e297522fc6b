// Usage: cpu_bound calibrate CALL_NS
//        cpu_bound ideal ITERATIONS RECORDS
//        cpu_bound layby ITERATIONS RECORDS KEYS BROKER TOPIC SERVICE
// `calibrate` prints how many iterations of a computation take CALL_NS of CPU time. `ideal` runs that computation once
// for each record on all cores, with no broker. `layby` runs it in a handler, until the node is idle.

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <ctime>
#include <print>
#include <string>
#include <thread>
#include <vector>

#include "connect.hpp"
#include "key_order_checker.hpp"
#include "layby/node.hpp"
#include "record_counter.hpp"

namespace {

/// A chain of dependent operations, which the compiler can neither shorten nor vectorize.
[[gnu::noinline]] void compute(std::uint64_t iteration_count) {
  std::uint64_t state = iteration_count;
  for (std::uint64_t index = 0; index < iteration_count; ++index) state = (state ^ (state >> 29)) * 0xbf58476d1ce4e5b9;
  [[maybe_unused]] const volatile std::uint64_t result = state;
}

void calibrate(double call_ns) {
  constexpr std::uint64_t iteration_count = 200'000'000;
  const std::clock_t started_at = std::clock();
  compute(iteration_count);
  const double elapsed_ns = 1e9 * static_cast<double>(std::clock() - started_at) / CLOCKS_PER_SEC;
  std::println(R"({{"iterations": {:.0f}}})", iteration_count * call_ns / elapsed_ns);
}

void run_ideal(std::uint64_t iteration_count, std::uint64_t record_count) {
  layby::bench::RecordCounter counter{record_count};
  std::atomic<std::uint64_t> next_index = 0;
  std::vector<std::jthread> threads(std::max(1U, std::thread::hardware_concurrency()));
  for (std::jthread& thread : threads) {
    thread = std::jthread{[&] {
      while (next_index++ < record_count) {
        compute(iteration_count);
        counter.add(0);
      }
    }};
  }
  threads.clear();
  std::println("{{{}}}", counter.format_json_fields());
}

void run_node(std::uint64_t iteration_count, const std::vector<std::string>& args) {
  layby::bench::RecordCounter counter{std::stoull(args.at(2))};
  layby::bench::KeyOrderChecker order_checker{std::stoull(args.at(3))};
  layby::Node node{
      layby::bench::connect(args.at(4)), args.at(6), {.log = layby::log_to_stderr(layby::LogLevel::error)}};
  node.subscribe({.topics = {args.at(5)}, .start = layby::earliest}, [&](const layby::Delivery& delivery) {
    compute(iteration_count);
    order_checker.add(delivery);
    counter.add(delivery.offset());
    return layby::ok();
  });
  node.run_until_idle();
  std::println(R"({{{}, "out_of_order": {}}})", counter.format_json_fields(), order_checker.get_violation_count());
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> args{argv + 1, argv + argc};
  if (args.at(0) == "calibrate") {
    calibrate(std::stod(args.at(1)));
  } else if (args.at(0) == "ideal") {
    run_ideal(std::stoull(args.at(1)), std::stoull(args.at(2)));
  } else {
    run_node(std::stoull(args.at(1)), args);
  }
}
