#include "simulation/plan.hpp"

#include <format>

#include <boost/describe/enum_to_string.hpp>

namespace layby::simulation {
namespace {

using namespace std::chrono_literals;

std::vector<HandlerBehavior> draw_behaviors(Random& dice) {
  std::vector<HandlerBehavior> natures(dice.pick({6, 12, 24}), HandlerBehavior::healthy);
  for (const HandlerBehavior behavior : {HandlerBehavior::slow, HandlerBehavior::flaky, HandlerBehavior::flaky,
                                         HandlerBehavior::failing, HandlerBehavior::poison}) {
    if (!dice.one_in(4)) natures.push_back(behavior);
  }
  if (dice.one_in(3)) natures.push_back(HandlerBehavior::timing_out);
  if (dice.one_in(4)) natures.push_back(HandlerBehavior::always_failing);
  return natures;
}

std::vector<Fault> draw_faults(Random& dice) {
  std::vector<Fault> faults{Fault::compaction};
  for (int fault = 0; fault <= static_cast<int>(Fault::handler_outage); ++fault) {
    if (dice.one_in(2)) faults.push_back(static_cast<Fault>(fault));
  }
  return faults;
}

}  // namespace

Plan Plan::draw(Random& dice, std::optional<Scenario> scenario) {
  Plan plan;
  plan.scenario = scenario.value_or(draw_scenario(dice));
  const int shards = dice.pick({1, 1, 2, 2, 3});
  plan.subscription = {.topics = {"orders"},
                       .start = earliest,
                       .shards = shards,
                       .concurrency = dice.pick({2, 4, 64}),
                       .timeout = 800ms,
                       .attempts = dice.between(1, 3),
                       .retries = {dice.between(0, 3), 200ms, 1s},
                       .outage_after = dice.pick({0, 4, 50})};
  if (dice.one_in(5)) plan.subscription.topics.emplace_back("refunds");
  plan.node = {
      .lease = dice.pick<Duration>({1s, 2s}), .scan_interval = 2s, .drain_timeout = dice.pick<Duration>({100ms, 2s})};
  if (dice.one_in(3)) {
    plan.limits = {.max_queue_count = dice.pick<std::size_t>({6, 100}),
                   .max_memory_bytes = dice.pick<std::size_t>({200, 1 << 20, 1 << 20}),
                   .max_buffered_bytes = dice.pick<std::size_t>({100, 1 << 20}),
                   .max_buffered_bytes_per_key = 50,
                   .target_commit_bytes = dice.pick<std::size_t>({300, 1 << 20}),
                   .target_commit_entries = dice.pick<std::size_t>({2, 100})};
  }
  plan.partition_count = shards * dice.pick({1, 1, 2});
  plan.node_count = dice.pick({1, 2, 2, 2, 3});
  plan.ops_replica_count = dice.pick({1, 1, 2});
  plan.operator_count = dice.between(1, 3);
  plan.blocking_handler = dice.one_in(2);
  plan.emits = dice.one_in(2);
  plan.skewed_clocks = dice.one_in(2);
  plan.checker_sees_compacted_records = !dice.one_in(4);
  plan.ends_with_service_stopped = dice.one_in(5);

  plan.record_count = dice.between(20, 70);
  plan.key_count = dice.between(2, 12);
  plan.behaviors = draw_behaviors(dice);

  plan.fault_phase_duration = dice.between(3s, 7s);
  plan.mean_fault_interval = dice.pick<Nanos>({300ms, 600ms, 1200ms});
  plan.faults = draw_faults(dice);
  plan.message_fault_odds = dice.pick({0, 25, 100, 400});
  plan.stall_odds = dice.pick({0, 300, 2000});
  configure_scenario(plan, dice);
  return plan;
}

std::string Plan::describe() const {
  return std::format(
      "{}: {} shards, {} partitions, {} nodes, {} ops replicas, lease {} ms, {} handler, concurrency {}, {} attempts, "
      "{} retries, outage after {}, {} lanes, {} waiting bytes, commits of {} bytes or {} entries",
      boost::describe::enum_to_string(scenario, ""), *subscription.shards, partition_count, node_count,
      ops_replica_count, node.lease.count(), blocking_handler ? "blocking" : "asynchronous", subscription.concurrency,
      subscription.attempts, subscription.retries.max_retries, subscription.outage_after, limits.max_queue_count,
      limits.max_buffered_bytes, limits.target_commit_bytes, limits.target_commit_entries);
}

}  // namespace layby::simulation
