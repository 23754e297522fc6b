#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "ops/api/request_context.hpp"

namespace layby::ops {

struct Endpoint {
  std::string_view method;
  /// As in docs/openapi.json: a segment in braces matches any value.
  std::string_view path;
  /// None if it needs no token.
  std::optional<Access> required_access;
  RouteResult (*handler)(const RequestContext&);
  /// Whether it waits until the view is loaded.
  bool reads_view = true;
};

std::span<const Endpoint> list_endpoints();

/// Null if there is none.
const Endpoint* find_endpoint(std::string_view method, const http::Target& target);

/// Each handler runs on a worker thread, and may block briefly or throw.
namespace routes {

// replica.cpp
RouteResult get_liveness(const RequestContext& call);
RouteResult get_readiness(const RequestContext& call);
RouteResult get_openapi(const RequestContext& call);
RouteResult get_principal(const RequestContext& call);
RouteResult poll_changes(const RequestContext& call);

// metrics.cpp
RouteResult get_metrics(const RequestContext& call);

// overview.cpp
RouteResult get_status(const RequestContext& call);
RouteResult get_series(const RequestContext& call);
RouteResult list_roles(const RequestContext& call);

// entries.cpp
RouteResult list_entries(const RequestContext& call);
RouteResult get_entry(const RequestContext& call);
RouteResult list_causes(const RequestContext& call);
RouteResult count_queues(const RequestContext& call);

// held.cpp
RouteResult list_held_records(const RequestContext& call);
RouteResult get_held_value(const RequestContext& call);

// previews.cpp
RouteResult preview_seek(const RequestContext& call);
RouteResult preview_retirement(const RequestContext& call);

// replace.cpp
RouteResult replace_value(const RequestContext& call);

// archive.cpp
RouteResult list_archive(const RequestContext& call);
RouteResult list_archived_records(const RequestContext& call);

// actions.cpp
RouteResult list_actions(const RequestContext& call);
RouteResult get_action(const RequestContext& call);
RouteResult submit_actions(const RequestContext& call);

// jobs.cpp
RouteResult list_jobs(const RequestContext& call);
RouteResult get_job(const RequestContext& call);
RouteResult list_job_entries(const RequestContext& call);
RouteResult prepare_job(const RequestContext& call);
RouteResult start_job(const RequestContext& call);
RouteResult set_job_rate(const RequestContext& call);
RouteResult cancel_job(const RequestContext& call);

}  // namespace routes
}  // namespace layby::ops
