#pragma once

#include <string>
#include <vector>

#include "cli/ops/client.hpp"
#include "cli/ops/filters.hpp"
#include "cli/options/action_options.hpp"

namespace layby::cli {

/// `layby parked retry`, `skip`, `mark` and `retry-spec`. Acts on the entries with `ids`, or else on those that match
/// `filters` now; more than one entry becomes a job. Prints the outcomes, and throws Error unless all are done.
void act_on_entries(const OpsOptions& options, const ActionOptions& action, const std::vector<std::string>& ids,
                    const Filters& filters);

}  // namespace layby::cli
