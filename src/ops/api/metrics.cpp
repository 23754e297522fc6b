// The Prometheus metrics. No label holds a key, a reason, a shard or a node, so the number of series grows only with
// the subscriptions.

#include <algorithm>

#include "http/exposition.hpp"
#include "ops/alerts/alerter.hpp"
#include "ops/api/json.hpp"
#include "ops/api/routes.hpp"
#include "ops/view/subscription_report.hpp"

namespace layby::ops {
namespace {

double get_age_seconds(const std::optional<Time>& time, Time now) {
  return std::chrono::duration<double>{std::max(now - time.value_or(now), Duration{})}.count();
}

void add_entry_metrics(http::Exposition& out, const http::Fields& labels, EntryStats stats, Time now) {
  for (const Status status : {Status::scheduled, Status::exhausted, Status::unrecoverable, Status::draining}) {
    out.add_gauge("layby_ops_parked_keys", "Parked keys, by status.",
                  http::append_label(labels, "status", name_of(status)), stats.entries[status]);
  }
  out.add_gauge("layby_ops_held_records", "Records that parked keys hold.", labels, stats.held);
  out.add_gauge("layby_ops_oldest_parked_seconds", "How long ago the oldest parked key first failed; 0 without one.",
                labels, get_age_seconds(stats.oldest, now));
}

void add_shard_metrics(http::Exposition& out, const http::Fields& labels, const SubscriptionReport& report) {
  const auto add_shard_count = [&](const char* name, const char* help, auto predicate) {
    out.add_gauge(name, help, labels, std::ranges::count_if(report.shards, predicate));
  };
  out.add_gauge("layby_ops_lag_records", "Source records still to do, as of the last heartbeats.", labels, report.lag);
  out.add_gauge("layby_ops_shards", "The subscription's shards.", labels, report.shard_count);
  add_shard_count("layby_ops_shards_silent", "Shards whose heartbeats have stopped.",
                  [](auto& shard) { return shard.is_unresponsive; });
  add_shard_count("layby_ops_shards_stopped", "Shards whose owner exited cleanly and has no successor.",
                  [](auto& shard) { return shard.stopped_at.has_value(); });
  add_shard_count("layby_ops_shards_paused", "Shards that an operator paused.",
                  [](auto& shard) { return shard.summary.paused; });
  add_shard_count("layby_ops_shards_in_outage", "Shards whose handler is down.",
                  [](auto& shard) { return shard.summary.outage.has_value(); });
  add_shard_count("layby_ops_shards_with_problem", "Shards that need an operator.",
                  [](auto& shard) { return shard.summary.problem.has_value(); });
}

void add_alert_metrics(http::Exposition& out, const WebhookCounts& counts) {
  const char* help = "This replica's attempts to send an alert, by result.";
  out.add_counter("layby_ops_alert_attempts_total", help, {{"result", "delivered"}}, counts.delivered);
  out.add_counter("layby_ops_alert_attempts_total", help, {{"result", "failed"}}, counts.failed);
}

}  // namespace

RouteResult routes::get_metrics(const RequestContext& call) {
  const Context& context = call.context;
  const Health health = call.get_health();
  const Time now = context.clock.now();
  http::Exposition out;
  out.add_gauge("layby_ops_ready", "1 while the view is loaded and the broker answers.", {},
                health.loaded && !health.error);
  out.add_gauge("layby_ops_leader", "1 on the replica that decides and sends alerts.", {},
                health.leader == health.member);
  out.add_counter("layby_ops_leaderships_lost_total",
                  "Leaderships of this replica that an error or a lapsed lease ended.", {},
                  health.lost_leadership_count);
  if (context.alerts != nullptr) add_alert_metrics(out, context.alerts->counts);
  // A partly loaded view would show keys that are already resolved.
  if (!health.loaded) return out.to_response();

  if (context.alerts != nullptr) {
    const auto outgoing = context.view.get_alert_state().outgoing;
    out.add_gauge("layby_ops_alert_waiting_seconds", "How long the webhook has had a message to take; 0 without one.",
                  {}, get_age_seconds(outgoing ? std::optional{outgoing->at} : std::nullopt, now));
  }
  for (const SubscriptionReport& report : make_subscription_reports(context.view)) {
    const http::Fields labels{{"subscription", report.id.text()}};
    add_entry_metrics(out, labels, report.stats, now);
    add_shard_metrics(out, labels, report);
  }
  return out.to_response();
}

}  // namespace layby::ops
