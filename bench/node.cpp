// Usage: node BROKER TOPIC SERVICE HEALTHY_RECORDS retry|reject
// Runs a node with default options until it is idle. Its handler does nothing, but fails on keys that start with '!'.

#include "layby/node.hpp"

#include <print>
#include <string>
#include <vector>

#include "connect.hpp"
#include "record_counter.hpp"

int main(int argc, char** argv) {
  const std::vector<std::string> args{argv + 1, argv + argc};
  layby::bench::RecordCounter counter{std::stoull(args.at(3))};
  const layby::Verdict failure = args.at(4) == "reject" ? layby::reject("order 1234567 has no valid billing address")
                                                        : layby::retry("the payment service timed out");

  layby::Node node{
      layby::bench::connect(args.at(0)), args.at(2), {.log = layby::log_to_stderr(layby::LogLevel::error)}};
  node.subscribe({.topics = {args.at(1)}, .start = layby::earliest, .pause_after_rejects = 0},
                 [&](const layby::Delivery& delivery) {
                   if (delivery.key() && delivery.key()->starts_with('!')) return layby::Verdict{failure};
                   counter.add(delivery.offset());
                   return layby::ok();
                 });
  const layby::Counts counts = node.run_until_idle();
  std::println(R"({{{}, "parked": {}, "held": {}}})", counter.format_json_fields(), counts.parked, counts.held);
}
