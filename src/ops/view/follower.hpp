#pragma once

#include <stop_token>

#include "broker/backend.hpp"
#include "core/logger.hpp"
#include "ops/view/log_applier.hpp"

namespace layby::ops {

/// The bounds of the committed records of `log`. Retries while the broker is unreachable, and returns empty bounds if
/// stopped. Throws RefusedError.
broker::Bounds wait_for_bounds(broker::Backend& backend, const broker::TopicPartition& log,
                               const std::stop_token& stop);

/// Applies `log` to an empty view, and follows it until stopped. Throws if the log has a newer format or is no longer
/// readable, or if the view cannot be written.
void follow_log(broker::Backend& backend, const broker::TopicPartition& log, LogApplier& applier,
                const core::Logger& logger, const std::stop_token& stop);

}  // namespace layby::ops
