#pragma once

#include <boost/describe/enum.hpp>

#include "simulation/random.hpp"

namespace layby::simulation {

struct Plan;

/// What a run tests in addition to the faults of its fault phase.
enum class Scenario {
  baseline,
  failing_keys,  ///< These four time healthy keys after the fault phase, while other keys misbehave.
  throttled_keys,
  hanging_keys,
  hanging_retries,
  handler_outage,   ///< After the fault phase, every call fails for some seconds.
  refused_outputs,  ///< These two happen during the fault phase.
  source_growth,
};

BOOST_DESCRIBE_ENUM(Scenario, baseline, failing_keys, throttled_keys, hanging_keys, hanging_retries, handler_outage,
                    refused_outputs, source_growth)

/// The `outage_after` of the scenario `handler_outage`.
inline constexpr int outage_threshold = 4;

Scenario draw_scenario(Random& dice);

/// Changes the settings of `plan` that its scenario depends on.
void configure_scenario(Plan& plan, Random& dice);

}  // namespace layby::simulation
