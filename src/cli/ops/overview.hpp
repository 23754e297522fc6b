#pragma once

#include "cli/ops/filters.hpp"

/// `layby status`, `layby parked queues` and `layby parked trend`.
namespace layby::cli {

void print_status(const OpsOptions& options);
void print_shards(const OpsOptions& options);
void print_roles(const OpsOptions& options);
void print_queues(const OpsOptions& options, const Filters& filters);

/// Without --json, steps whose counts are zero are omitted.
void print_trend(const OpsOptions& options, const Filters& filters, Duration range);

}  // namespace layby::cli
