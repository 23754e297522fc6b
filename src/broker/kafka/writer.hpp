#pragma once

#include <memory>
#include <string>

#include "broker/backend.hpp"
#include "broker/kafka/cluster.hpp"

namespace layby::broker::kafka {

/// A transactional producer whose transactional id is the role.
std::unique_ptr<FencedWriter> make_transactional_writer(std::shared_ptr<Cluster> cluster, const std::string& role,
                                                        const AcquireEpochOptions& options);

/// Sends records in a transaction of `role` that it never commits.
std::unique_ptr<DryRunWriter> make_dry_run_writer(std::shared_ptr<Cluster> cluster, const std::string& role);

}  // namespace layby::broker::kafka
