// Usage: draining BROKER TOPIC SERVICE RECORDS KEYS
// Parks every key of the topic and prints a line. Once it has read one, its handler works, and it waits for ops, whose
// context is SERVICE, to retry the keys. If that line is "act", it retries them itself. Both phases are timed until the
// ledger has committed them.

#include <cstdio>
#include <format>
#include <iostream>
#include <mutex>
#include <print>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "connect.hpp"
#include "key_order_checker.hpp"
#include "layby/node.hpp"
#include "record_counter.hpp"

namespace {

using SteadyClock = std::chrono::steady_clock;

double get_elapsed_seconds(SteadyClock::time_point start) {
  return std::chrono::duration<double>{SteadyClock::now() - start}.count();
}

std::vector<layby::ParkedView> list_entries(layby::Node& node) {
  std::vector<layby::ParkedView> entries;
  node.parked().for_each([&](const layby::ParkedView& entry) {
    entries.push_back(entry);
    return true;
  });
  return entries;
}

void wait_for_held_count(layby::Node& node, std::uint64_t records) {
  for (const auto start = SteadyClock::now(); node.counts().held != records;) {
    if (get_elapsed_seconds(start) > 300)
      throw std::runtime_error(std::format("{} records are held", node.counts().held));
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
  }
}

void retry_all(layby::Node& node) {
  const std::vector<layby::ParkedView> entries = list_entries(node);
  std::atomic<std::size_t> next_index = 0;
  const auto work = [&] {
    for (std::size_t index = next_index++; index < entries.size(); index = next_index++) {
      const layby::ParkedView& entry = entries[index];
      const layby::Answer answer = node.parked().act({.id = std::to_string(index),
                                                      .kind = layby::Action::Kind::retry,
                                                      .subscription = entry.subscription,
                                                      .ref = entry.ref,
                                                      .head = entry.head,
                                                      .tail = entry.tail,
                                                      .by = "bench"});
      if (answer.result != layby::Answer::Result::done) throw std::runtime_error(answer.detail);
    }
  };
  std::vector<std::jthread> workers(64);
  for (std::jthread& worker : workers) worker = std::jthread{work};
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> args{argv + 1, argv + argc};
  const std::uint64_t records = std::stoull(args.at(3));
  layby::bench::RecordCounter counter{records};
  layby::bench::KeyOrderChecker order_checker{std::stoull(args.at(4))};
  std::atomic<bool> handler_fixed = false;
  std::once_flag first_call_flag;
  SteadyClock::time_point first_call_at;

  layby::Node node{layby::bench::connect(args.at(0)),
                   args.at(2),
                   {.context = args.at(2), .log = layby::log_to_stderr(layby::LogLevel::error)}};
  node.subscribe({.topics = {args.at(1)}, .start = layby::earliest, .pause_after_rejects = 0},
                 [&](const layby::Delivery& delivery) {
                   std::call_once(first_call_flag, [&] { first_call_at = SteadyClock::now(); });
                   if (!handler_fixed) return layby::reject("order 1234567 has no valid billing address");
                   order_checker.add(delivery);
                   counter.add(delivery.offset());
                   return layby::ok();
                 });
  const std::jthread node_thread{[&](const std::stop_token& stop) { node.run(stop); }};

  wait_for_held_count(node, records);
  const double hold_s = get_elapsed_seconds(first_call_at);
  const layby::Counts parked_counts = node.counts();
  std::println("held");
  std::fflush(stdout);
  std::string line;
  if (!std::getline(std::cin, line)) return 1;

  handler_fixed = true;
  const auto fixed_at = SteadyClock::now();
  if (line == "act") retry_all(node);
  wait_for_held_count(node, 0);
  const double drain_s = get_elapsed_seconds(fixed_at);
  std::println(R"({{{}, "out_of_order": {}, "parked": {}, "held": {}, "left": {}, "hold_s": {}, "drain_s": {}}})",
               counter.format_json_fields(), order_checker.get_violation_count(), parked_counts.parked,
               parked_counts.held, list_entries(node).size(), hold_s, drain_s);
}
