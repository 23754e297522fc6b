#include "cli/runtime/node_monitor.hpp"

#include "core/logger.hpp"
#include "http/exposition.hpp"
#include "http/url.hpp"

namespace layby::cli {
namespace {

using namespace std::chrono_literals;

void add_counters(http::Exposition& exposition, const http::Fields& labels, const SubscriptionCounters& totals) {
  exposition.add_counter("layby_handled_total", "Records that succeeded on this node.", labels, totals.ok);
  for (const auto& [verdict, count] : {std::pair{"retry", totals.retry},
                                       {"reject", totals.reject},
                                       {"unavailable", totals.unavailable},
                                       {"unreachable", totals.unreachable}}) {
    exposition.add_counter("layby_failures_total", "Calls that failed, by their verdict.",
                           http::append_label(labels, "verdict", verdict), count);
  }
  exposition.add_counter("layby_parkings_total", "Keys that this node parked.", labels, totals.parkings);
  exposition.add_counter("layby_shard_restarts_total", "Times that a shard went back to its last checkpoint.", labels,
                         totals.shard_restarts);
  exposition.add_histogram("layby_sampled_call_duration_seconds", "How long a sample of the handler's calls took.",
                           labels, totals.call_times);
  exposition.add_histogram("layby_commit_duration_seconds", "How long commits took.", labels, totals.commit_times);
}

void add_metrics(http::Exposition& exposition, const SubscriptionMetrics& metrics) {
  const http::Fields labels{{"subscription", metrics.subscription.text()}};
  add_counters(exposition, labels, metrics.totals);
  exposition.add_gauge("layby_ready", "1 if this node is ready, with or without shards.", labels, !metrics.unready);
  exposition.add_gauge("layby_open_calls", "Handler calls in flight.", labels, metrics.open_calls);
  exposition.add_gauge("layby_parked_keys", "Parked keys in this node's shards.", labels, metrics.parked);
  exposition.add_gauge("layby_held_records", "Records that those keys hold.", labels, metrics.held);
  exposition.add_gauge("layby_lag_records", "Source records that this node's shards have not processed.", labels,
                       metrics.lag);
  exposition.add_gauge("layby_shards", "The subscription's shards on all nodes.", labels, metrics.shards);
  exposition.add_gauge("layby_shards_owned", "This node's shards.", labels, metrics.shards_owned);
  exposition.add_gauge("layby_shards_paused", "This node's shards that an operator paused.", labels,
                       metrics.shards_paused);
  exposition.add_gauge("layby_shards_in_outage", "This node's shards whose handler is down.", labels,
                       metrics.shards_in_outage);
  exposition.add_gauge("layby_shards_with_problem", "This node's shards that need an operator.", labels,
                       metrics.shards_with_problem);
}

http::Response handle_request(const Node& node, const http::Request& request) {
  const std::vector<std::string> path = http::parse_target(request.target).path;
  const bool is_read = request.method == "GET" || request.method == "HEAD";
  const std::string name = is_read && path.size() == 1 ? path.front() : "";
  if (name != "metrics" && name != "healthz" && name != "readyz") {
    return http::make_text_response(404, "there are only GET /metrics, /healthz and /readyz");
  }
  // /healthz calls this too: it takes the delivery locks, so a deadlocked node fails the check.
  const std::vector<SubscriptionMetrics> subscriptions = node.metrics();
  if (name == "healthz") return http::make_text_response(200, "alive");
  if (name == "readyz") {
    const auto unready =
        std::ranges::find_if(subscriptions, [](const auto& metrics) { return metrics.unready.has_value(); });
    return unready == subscriptions.end() ? http::make_text_response(200, "ready")
                                          : http::make_text_response(503, *unready->unready);
  }
  http::Exposition exposition;
  for (const SubscriptionMetrics& metrics : subscriptions) add_metrics(exposition, metrics);
  return exposition.to_response();
}

}  // namespace

NodeMonitor::NodeMonitor(const Node& node, const std::string& listen, const LogSink& log)
    : server_({.listen = listen,
               .max_header_bytes = 16 * 1024,
               .max_body_bytes = 0,
               .max_connections = 32,
               .handler_timeout = 30s,
               .log = log},
              http::RequestHandler{[&node](const http::Request& request) { return handle_request(node, request); }}) {
  core::Logger{log}.info("serving metrics at {}/metrics", server_.get_url());
}

}  // namespace layby::cli
