// Usage: repaired BROKER CONTEXT TOPIC SERVICE RECORDS one-cause|distinct-causes
// Runs a node with default options until standard input ends, and then prints its counts for the keys that start with
// '!'. It rejects those until it reads "fix". Any other line is a key to produce, whose first call it rejects. It
// prints the monotonic time of each such call, and of the last of the RECORDS.

#include <algorithm>
#include <cstdio>
#include <iostream>
#include <mutex>
#include <print>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "connect.hpp"
#include "layby/node.hpp"
#include "record_counter.hpp"

namespace {

void print_time() {
  std::println("{}", std::chrono::duration<double>{std::chrono::steady_clock::now().time_since_epoch()}.count());
  std::fflush(stdout);
}

/// Ops groups reasons that differ only in digits under one cause.
std::string replace_digits(std::string_view key) {
  std::string letters{key};
  std::ranges::transform(key, letters.begin(), [](char c) { return c >= '0' && c <= '9' ? c - '0' + 'k' : c; });
  return letters;
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> args{argv + 1, argv + argc};
  const layby::Broker broker = layby::bench::connect(args.at(0));
  layby::bench::RecordCounter counter{std::stoull(args.at(4))};
  const bool distinct_causes = args.at(5) == "distinct-causes";
  std::atomic<bool> handler_fixed = false;
  std::mutex mutex;
  std::set<std::string> probes;

  layby::Node node{broker, args.at(3), {.context = args.at(1), .log = layby::log_to_stderr(layby::LogLevel::error)}};
  node.subscribe({.topics = {args.at(2)}, .start = layby::earliest, .pause_after_rejects = 0},
                 [&](const layby::Delivery& delivery) {
                   if (!delivery.key()->starts_with('!')) {
                     const std::scoped_lock lock{mutex};
                     print_time();
                     return probes.emplace(*delivery.key()).second ? layby::reject("a probe") : layby::ok();
                   }
                   if (!handler_fixed && distinct_causes)
                     return layby::reject("no address for " + replace_digits(*delivery.key()));
                   if (!handler_fixed) return layby::reject("order 1234567 has no valid billing address");
                   if (counter.add(delivery.offset())) print_time();
                   return layby::ok();
                 });
  {
    const std::jthread node_thread{[&](const std::stop_token& stop) { node.run(stop); }};
    for (std::string line; std::getline(std::cin, line);) {
      if (line == "fix") {
        handler_fixed = true;
      } else {
        broker.produce(std::vector<layby::Record>{{.topic = args.at(2), .key = line, .value = std::string(256, 'x')}});
      }
    }
  }
  std::println("{{{}}}", counter.format_json_fields());
}
