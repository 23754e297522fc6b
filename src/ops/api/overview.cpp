// The status of subscriptions and roles.

#include "ops/api/responses/overview.hpp"

#include <algorithm>
#include <format>
#include <vector>

#include "core/key_text.hpp"
#include "core/text.hpp"
#include "core/time.hpp"
#include "ops/api/json.hpp"
#include "ops/api/role_summary.hpp"
#include "ops/api/routes.hpp"
#include "ops/query.hpp"
#include "ops/readers/heartbeat_reader.hpp"
#include "ops/readers/role_reader.hpp"
#include "ops/view/subscription_report.hpp"

namespace layby::ops {
namespace {

using responses::SubscriptionState;

responses::ShardOverview make_shard_overview(const Shard& shard, Time last_heartbeat_at,
                                             const std::vector<SlowKey>& slow_keys, Visibility visibility) {
  const ShardSummary& summary = shard.summary;
  responses::ShardOverview overview{.shard = summary.shard,
                                    .owner = summary.owner,
                                    .term = summary.stamp.term.value,
                                    .lag = summary.lag,
                                    .paused = summary.paused,
                                    .outage = get_visible_outage(summary, visibility),
                                    .problem = summary.problem,
                                    .throttling = summary.throttling,
                                    .undelivered_count = summary.undelivered,
                                    .last_heartbeat_at = core::format_time(last_heartbeat_at),
                                    .heartbeat_interval_ms = summary.interval.count(),
                                    .silent_since = format_optional_time(
                                        shard.is_unresponsive ? std::optional{shard.last_heartbeat_at} : std::nullopt),
                                    .stopped_at = format_optional_time(shard.stopped_at)};
  auto& slow_key_summaries = overview.slow_keys.emplace();
  for (const SlowKey& slow_key : slow_keys) {
    slow_key_summaries.push_back({.topic = slow_key.ref.topic,
                                  .partition = slow_key.partition,
                                  .offset = slow_key.offset,
                                  .record_count = slow_key.record_count,
                                  .key = {slow_key.ref.key}});
  }
  return overview;
}

responses::EntryCounts make_entry_counts(const EntryStats& stats) {
  const auto find_count = [&](Status status) {
    responses::Omittable<std::uint64_t> count;
    if (stats.entries.contains(status)) count = stats.entries.at(status);
    return count;
  };
  return {.scheduled = find_count(Status::scheduled),
          .exhausted = find_count(Status::exhausted),
          .unrecoverable = find_count(Status::unrecoverable),
          .draining = find_count(Status::draining)};
}

/// The most severe state of any shard.
SubscriptionState get_subscription_state(std::span<const Shard> shards, int shard_count) {
  const auto any_shard = [&](auto predicate) { return std::ranges::any_of(shards, predicate); };
  if (shards.empty()) return SubscriptionState::unwatched;
  if (std::ranges::all_of(shards, [](const Shard& shard) { return shard.stopped_at.has_value(); }))
    return SubscriptionState::stopped;
  if (any_shard([](const Shard& shard) { return shard.is_unresponsive; })) return SubscriptionState::silent;
  if (any_shard([](const Shard& shard) { return shard.summary.problem.has_value(); }))
    return SubscriptionState::problem;
  if (any_shard([](const Shard& shard) { return shard.summary.stage >= Stage::retiring; }))
    return SubscriptionState::retiring;
  if (any_shard([](const Shard& shard) { return shard.summary.paused; })) return SubscriptionState::paused;
  if (any_shard([](const Shard& shard) { return shard.summary.stage == Stage::standby; }))
    return SubscriptionState::standby;
  if (any_shard([](const Shard& shard) { return shard.summary.outage.has_value(); })) return SubscriptionState::outage;
  const bool has_missing_owner =
      any_shard([](const Shard& shard) { return shard.summary.owner.empty() || shard.stopped_at; });
  return has_missing_owner || std::ssize(shards) < shard_count ? SubscriptionState::incomplete
                                                               : SubscriptionState::running;
}

std::optional<std::string> describe_split_keys(const SplitKeys& keys) {
  if (keys.key_count == 0) return std::nullopt;
  return std::format(
      "the key '{}' has entries in partitions {} and {} of {}{}. Order holds only within a partition: check that "
      "the topic's producers use the same partitioner",
      core::format_key(keys.key), keys.lower_partition, keys.higher_partition, keys.topic,
      keys.key_count > 1 ? std::format(", and is one of {} such keys", keys.key_count) : "");
}

responses::SubscriptionOverview make_subscription_overview(const SubscriptionReport& report,
                                                           const HeartbeatReader& heartbeats, Visibility visibility) {
  responses::SubscriptionOverview overview{.subscription = report.id,
                                           .state = get_subscription_state(report.shards, report.shard_count),
                                           .entry_counts = make_entry_counts(report.stats),
                                           .held_count = report.stats.held,
                                           .oldest_failed_at = format_optional_time(report.stats.oldest),
                                           .lag = report.lag,
                                           .split_key_count = report.split_keys.key_count,
                                           .warning = describe_split_keys(report.split_keys),
                                           .shard_count = report.shard_count};
  for (const auto& [status, count] : report.stats.entries) overview.parked_count += count;
  std::optional<Time> min_heartbeat_at;
  for (const Shard& shard : report.shards) {
    const Time heartbeat_at = heartbeats.get_heartbeat_time(shard);
    min_heartbeat_at = std::min(min_heartbeat_at.value_or(heartbeat_at), heartbeat_at);
    overview.shards.push_back(make_shard_overview(shard, heartbeat_at, heartbeats.get_slow_keys(shard), visibility));
  }
  overview.last_heartbeat_at = format_optional_time(min_heartbeat_at);
  return overview;
}

}  // namespace

RouteResult routes::get_status(const RequestContext& call) {
  const Query query{call.target, {}};
  const Health health = call.get_health();
  responses::Overview response{
      .replica = health.member, .leader = health.leader, .now = core::format_time(call.context.clock.now())};
  if (health.error) response.staleness_reason = core::truncate_utf8(*health.error, 4096);
  if (health.durability_problem) response.problem = core::truncate_utf8(*health.durability_problem, 4096);
  for (const SubscriptionReport& report : make_subscription_reports(call.context.view)) {
    response.subscriptions.push_back(make_subscription_overview(report, call.heartbeats, call.get_visibility()));
  }
  return to_json(std::move(response));
}

RouteResult routes::get_series(const RequestContext& call) {
  const Query query{call.target, {"service", "subscription", "range"}};
  const Duration range = core::parse_duration(query.get_text("range").value_or("1h"));
  const auto* step = std::ranges::find_if(
      Bucket::steps, [&](Duration candidate) { return range <= candidate * Bucket::retained_count; });
  if (step == Bucket::steps.end()) throw ConfigError("the range can be at most 30d");
  const Time now = call.context.clock.now();
  responses::Series response{.step_ms = step->count()};
  for (const Bucket& bucket : call.context.view.get_series_table().get_series(
           query.get_text("service"), query.get_text("subscription"), *step, now - range, now)) {
    response.points.push_back(
        {.at = core::format_time(bucket.start), .parked_count = bucket.parked, .resolved_count = bucket.resolved});
  }
  return to_json(std::move(response));
}

RouteResult routes::list_roles(const RequestContext& call) {
  const Query query{call.target, {}};
  const auto roles = call.role_reader.read_roles(call.stop);
  if (!roles) throw HttpError(503, "ops is still reading the roles");
  responses::RoleList response;
  for (const auto& [role, state] : *roles)
    response.roles.push_back(make_role_summary(role, state, call.context.clock.now()));
  return to_json(std::move(response));
}

}  // namespace layby::ops
