#pragma once

#include <stop_token>

#include "ops/context.hpp"

namespace layby::ops {

/// Makes the leader store its cursor, and returns the request's offset. Throws BrokerError.
Offset request_sync(const Context& context);

/// Whether the view includes every command below `request_offset`.
bool is_synced(const Context& context, Offset request_offset);

/// Waits until the view includes every command that any replica had sent before the call. A replica must call it before
/// it reports that something does not exist, since another replica may already have accepted the same request.
/// Throws BrokerError, or an HttpError with the status 503 after a timeout.
void wait_for_sync(const Context& context, const std::stop_token& stop);

}  // namespace layby::ops
