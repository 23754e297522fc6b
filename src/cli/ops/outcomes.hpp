#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "cli/ops/client.hpp"
#include "ops/api/responses/actions.hpp"
#include "ops/api/responses/jobs.hpp"

/// Prints the outcomes of actions, one line each. A closed standard output is ignored, so that the exit status still
/// reflects the outcomes.
namespace layby::cli {

/// `target_name` is the entry's id or the subscription's name.
void print_outcome(const OpsOptions& options, std::string_view target_name, const responses::ActionProgress& action);
void print_outcome(const OpsOptions& options, const responses::JobSummary& job, const responses::JobEntry& job_entry);

/// Prints REFUSED for an action that the command did not send.
void print_rejection(const OpsOptions& options, std::string_view id, std::string_view reason);

/// Returns the detail of an action that `responder` has not answered within --wait.
std::string format_timeout_detail(const OpsOptions& options, std::string_view responder);

/// Throws Error if `done_count` is less than `total_count`.
void require_all_done(std::uint64_t done_count, std::uint64_t total_count);

}  // namespace layby::cli
