#pragma once

#include "http/message.hpp"
#include "layby/delivery.hpp"

namespace layby::handlers {

/// A record's traceparent and tracestate, if the first is valid.
http::Fields get_trace_context(std::span<const HeaderView> headers);

/// Adds the headers of the POST that delivers a record. docs/handlers.md describes them.
void add_cloud_event_headers(const Delivery& delivery, http::RequestText& request);

}  // namespace layby::handlers
