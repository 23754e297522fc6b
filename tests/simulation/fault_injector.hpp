#pragma once

#include "simulation/process_group.hpp"

namespace layby::simulation {

/// Injects the plan's faults for its `fault_phase_duration`, and then ends them all.
void inject_faults(World& world, ProcessGroup& nodes, ProcessGroup& ops);

}  // namespace layby::simulation
