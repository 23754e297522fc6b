#pragma once

#include "simulation/producer.hpp"
#include "simulation/world.hpp"

namespace layby::simulation {

/// Whether `scenario` has a workload that runs after the fault phase.
bool has_workload(Scenario scenario);

/// Produces the records of the plan's scenario, and adds to the history what the checker must expect of that period.
/// Requires that the system is quiescent.
void run_workload(World& world, Producer& producer);

}  // namespace layby::simulation
