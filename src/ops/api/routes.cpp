#include "ops/api/routes.hpp"

#include <algorithm>
#include <array>

namespace layby::ops {
namespace {

constexpr std::nullopt_t no_authentication = std::nullopt;
constexpr bool does_not_read_view = false;

constexpr auto endpoint_table = std::to_array<Endpoint>({
    {"GET", "/healthz", no_authentication, routes::get_liveness, does_not_read_view},
    {"GET", "/readyz", no_authentication, routes::get_readiness, does_not_read_view},
    {"GET", "/metrics", Access::view, routes::get_metrics, does_not_read_view},
    {"GET", "/v1/openapi.json", Access::view, routes::get_openapi, does_not_read_view},
    {"GET", "/v1/me", Access::view, routes::get_principal, does_not_read_view},
    {"GET", "/v1/changes", Access::view, routes::poll_changes},
    {"GET", "/v1/status", Access::view, routes::get_status},
    {"GET", "/v1/series", Access::view, routes::get_series},
    {"GET", "/v1/roles", Access::view, routes::list_roles},
    {"GET", "/v1/queues", Access::view, routes::count_queues},
    {"GET", "/v1/causes", Access::view, routes::list_causes},
    {"GET", "/v1/entries", Access::view, routes::list_entries},
    {"GET", "/v1/entries/{entry}", Access::view, routes::get_entry},
    {"GET", "/v1/entries/{entry}/held", Access::operate, routes::list_held_records},
    {"GET", "/v1/entries/{entry}/held/{index}/value", Access::operate, routes::get_held_value},
    {"POST", "/v1/entries/{entry}/replace", Access::operate, routes::replace_value},
    {"GET", "/v1/archive", Access::view, routes::list_archive},
    {"GET", "/v1/archive/records", Access::operate, routes::list_archived_records},
    {"GET", "/v1/subscriptions/{service}/{subscription}/seek", Access::operate, routes::preview_seek},
    {"GET", "/v1/subscriptions/{service}/{subscription}/retirement", Access::operate, routes::preview_retirement},
    {"GET", "/v1/actions", Access::view, routes::list_actions},
    {"POST", "/v1/actions", Access::operate, routes::submit_actions},
    {"GET", "/v1/actions/{action}", Access::view, routes::get_action},
    {"GET", "/v1/jobs", Access::view, routes::list_jobs},
    {"POST", "/v1/jobs", Access::operate, routes::prepare_job},
    {"GET", "/v1/jobs/{job}", Access::view, routes::get_job},
    {"GET", "/v1/jobs/{job}/entries", Access::view, routes::list_job_entries},
    {"POST", "/v1/jobs/{job}/start", Access::operate, routes::start_job},
    {"POST", "/v1/jobs/{job}/rate", Access::operate, routes::set_job_rate},
    {"POST", "/v1/jobs/{job}/cancel", Access::operate, routes::cancel_job},
});

bool matches_path(std::string_view pattern, const std::vector<std::string>& path) {
  for (const std::string& segment : path) {
    if (pattern.empty()) return false;
    pattern.remove_prefix(1);
    const std::string_view pattern_segment = pattern.substr(0, pattern.find('/'));
    if (!pattern_segment.starts_with('{') && pattern_segment != segment) return false;
    pattern.remove_prefix(pattern_segment.size());
  }
  return pattern.empty();
}

}  // namespace

std::span<const Endpoint> list_endpoints() { return endpoint_table; }

const Endpoint* find_endpoint(std::string_view method, const http::Target& target) {
  if (method == "HEAD") method = "GET";
  const auto* endpoint = std::ranges::find_if(endpoint_table, [&](const Endpoint& candidate) {
    return candidate.method == method && matches_path(candidate.path, target.path);
  });
  return endpoint == endpoint_table.end() ? nullptr : endpoint;
}

}  // namespace layby::ops
