#include "simulation/scenario.hpp"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <vector>

#include "simulation/plan.hpp"

namespace layby::simulation {
namespace {

using namespace std::chrono_literals;

/// The misbehaving keys of a workload must neither count as an outage nor reach the limit on keys in flight.
void configure_timed_workload(Plan& plan, Random& dice) {
  plan.subscription.outage_after = dice.pick({0, 50, 50});
  plan.limits.max_queue_count = std::max<std::size_t>(plan.limits.max_queue_count, 100);
}

void configure_throttling(Plan& plan, Random& dice) {
  plan.behaviors.insert(plan.behaviors.end(), 3, HandlerBehavior::throttled);
  plan.subscription.retries.max_retries = dice.pick({0, 3, 10, 10});
  plan.faults.insert(plan.faults.end(), {Fault::crash, Fault::leave});
  if (dice.one_in(3)) return;
  plan.skewed_clocks = false;
  std::erase(plan.faults, Fault::clock_jump);
}

void configure_hanging(Plan& plan, Random& dice) {
  // Probes for a healthy key have a quarter of `concurrency`, and choose among the keys that fit in `waiting_bytes`.
  plan.subscription.concurrency = dice.pick({16, 16, 16, 64});
  plan.limits = {};
  plan.subscription.timeout = 5s;
  plan.subscription.retries.max_retries = 3;
  // A call counts as hanging relative to the handler's usual latency, so no call of the storm may succeed slowly.
  std::erase_if(plan.behaviors, [](HandlerBehavior behavior) {
    return behavior == HandlerBehavior::slow || behavior == HandlerBehavior::timing_out;
  });
  std::erase_if(plan.faults, [](Fault fault) { return fault == Fault::freeze || fault == Fault::freeze_in_commit; });
  plan.stall_odds = 0;
}

}  // namespace

Scenario draw_scenario(Random& dice) {
  using enum Scenario;
  return dice.pick({baseline, baseline, baseline, failing_keys, throttled_keys, hanging_keys, hanging_retries,
                    handler_outage, refused_outputs, source_growth, source_growth});
}

void configure_scenario(Plan& plan, Random& dice) {
  switch (plan.scenario) {
    case Scenario::baseline:
      break;
    case Scenario::failing_keys:
      configure_timed_workload(plan, dice);
      break;
    case Scenario::throttled_keys:
      configure_timed_workload(plan, dice);
      configure_throttling(plan, dice);
      break;
    case Scenario::hanging_keys:
      configure_timed_workload(plan, dice);
      configure_hanging(plan, dice);
      break;
    case Scenario::hanging_retries:
      configure_timed_workload(plan, dice);
      configure_hanging(plan, dice);
      // A call in an outage spends no attempt, so a key would start to hang before it has parked.
      plan.subscription.outage_after = 0;
      break;
    case Scenario::handler_outage:
      configure_timed_workload(plan, dice);
      plan.subscription.outage_after = outage_threshold;
      plan.subscription.retries.max_retries = 6;
      break;
    case Scenario::refused_outputs:
      plan.emits = true;
      plan.behaviors.insert(plan.behaviors.end(), dice.between(1, 2), HandlerBehavior::refused_output);
      break;
    case Scenario::source_growth:
      plan.growth_count = dice.pick({1, 1, 2});
      plan.key_count = std::max(plan.key_count, 6);
      break;
  }
}

}  // namespace layby::simulation
