#include "cli/ops/overview.hpp"

#include <algorithm>
#include <format>
#include <map>
#include <print>
#include <set>

#include "cli/io/output.hpp"
#include "cli/ops/display.hpp"
#include "core/join.hpp"
#include "core/text.hpp"
#include "core/time.hpp"
#include "ops/api/responses/entries.hpp"
#include "ops/api/responses/overview.hpp"

namespace layby::cli {
namespace {

using responses::ShardOverview;
using responses::SubscriptionOverview;

/// Also prints the replica's warnings to standard error.
responses::Overview fetch_overview(const OpsOptions& options) {
  auto overview = OpsClient{options}.get<responses::Overview>({"status"});
  warn_if_stale(overview.staleness_reason);
  if (overview.problem) std::println(stderr, "problem: ops: {}", core::escape_control_chars(*overview.problem));
  return overview;
}

std::vector<std::string> collect_notices(const ShardOverview& shard) {
  std::vector<std::string> notices;
  if (shard.stopped_at) {
    notices.push_back(
        std::format("stopped for {}: its node exited, and no other has taken over", format_age(shard.stopped_at)));
  } else if (shard.silent_since) {
    notices.push_back(
        std::format("silent for {}: no node runs it, or none can publish", format_age(shard.silent_since)));
  }
  if (shard.paused) notices.emplace_back("paused");
  if (shard.outage) notices.push_back("the handler is down: " + *shard.outage);
  if (shard.problem) notices.push_back(*shard.problem);
  if (shard.throttling) notices.push_back(*shard.throttling);
  return notices;
}

/// Prints each distinct notice once, with the shards that have it, and then the slow keys.
void print_notices(const SubscriptionOverview& status) {
  const std::string name = core::escape_control_chars(status.subscription.text());
  if (status.warning) print_line(std::format("{}: warning: {}", name, core::escape_control_chars(*status.warning)));
  std::map<std::string, std::vector<std::string>> shards_by_notice;
  for (const ShardOverview& shard : status.shards) {
    for (const std::string& notice : collect_notices(shard))
      shards_by_notice[notice].push_back(std::to_string(shard.shard));
  }
  for (const auto& [notice, shards] : shards_by_notice) {
    print_line(std::format("{} [{}]: {}", name, core::join(shards, ","), core::escape_control_chars(notice)));
  }
  for (const ShardOverview& shard : status.shards) {
    if (!shard.slow_keys) continue;
    for (const responses::SlowKeySummary& slow_key : *shard.slow_keys) {
      print_line(std::format("{} [{}]: slow key {}: {} unfinished, from {} [{}] offset {}", name, shard.shard,
                             format_entry_key(slow_key.key), slow_key.record_count,
                             core::escape_control_chars(slow_key.topic), slow_key.partition, slow_key.offset));
    }
  }
}

Row make_status_row(const SubscriptionOverview& status) {
  std::set<std::string> owners;
  std::size_t live_shard_count = 0;
  for (const ShardOverview& shard : status.shards) {
    if (shard.stopped_at || shard.silent_since || shard.owner.empty()) continue;
    owners.insert(shard.owner);
    ++live_shard_count;
  }
  const std::uint64_t attention_count =
      status.entry_counts.exhausted.value_or(0) + status.entry_counts.unrecoverable.value_or(0);
  return {status.subscription.text(),          status.state.get_name(),
          std::to_string(status.parked_count), std::to_string(attention_count),
          std::to_string(status.held_count),   format_age(status.oldest_failed_at),
          std::to_string(status.lag),          std::format("{}/{}", live_shard_count, status.shard_count),
          std::to_string(owners.size()),       format_age(status.last_heartbeat_at)};
}

void print_shard_json(const SubscriptionId& subscription, const ShardOverview& shard) {
  boost::json::object object = responses::to_json(shard);
  object["service"] = subscription.service;
  object["subscription"] = subscription.name;
  print_json_line(std::move(object));
}

}  // namespace

void print_status(const OpsOptions& options) {
  const std::vector<SubscriptionOverview> subscriptions = fetch_overview(options).subscriptions;
  if (options.json) {
    std::ranges::for_each(subscriptions, print_response<SubscriptionOverview>);
  } else if (subscriptions.empty()) {
    std::println(stderr, "{}", no_subscriptions_message);
  } else {
    std::vector<Row> rows{
        {"SUBSCRIPTION", "STATE", "PARKED", "ATTENTION", "HELD", "OLDEST", "LAG", "SHARDS", "NODES", "HEARD"}};
    for (const SubscriptionOverview& status : subscriptions) rows.push_back(make_status_row(status));
    write_output(format_table(rows));
    std::ranges::for_each(subscriptions, print_notices);
  }
}

void print_shards(const OpsOptions& options) {
  const std::vector<SubscriptionOverview> subscriptions = fetch_overview(options).subscriptions;
  std::vector<Row> rows{{"SUBSCRIPTION", "SHARD", "OWNER", "TERM", "LAG", "HEARD"}};
  for (const SubscriptionOverview& status : subscriptions) {
    for (const ShardOverview& shard : status.shards) {
      if (options.json) print_shard_json(status.subscription, shard);
      rows.push_back({status.subscription.text(), std::to_string(shard.shard), shard.owner, std::to_string(shard.term),
                      std::to_string(shard.lag), format_age(shard.last_heartbeat_at)});
    }
  }
  if (options.json) return;
  write_output(format_table(rows));
  std::ranges::for_each(subscriptions, print_notices);
}

void print_roles(const OpsOptions& options) {
  print_role_list(OpsClient{options}.get<responses::RoleList>({"roles"}).roles, options.json);
}

void print_queues(const OpsOptions& options, const Filters& filters) {
  const auto counts = OpsClient{options}.get<responses::QueueCounts>({"queues"}, filters.to_query());
  if (options.json) return print_response(counts);
  write_output(format_table({{"QUEUE", "ENTRIES"},
                             {"attention", std::to_string(counts.attention)},
                             {"scheduled", std::to_string(counts.scheduled)},
                             {"draining", std::to_string(counts.draining)},
                             {"resolved", std::to_string(counts.resolved)}}));
}

void print_trend(const OpsOptions& options, const Filters& filters, Duration range) {
  http::Fields query = filters.to_query();
  query.push_back({"range", core::format_duration(range)});
  const auto series = OpsClient{options}.get<responses::Series>({"series"}, std::move(query));
  std::vector<Row> rows{{"FROM", "PARKED", "RESOLVED"}};
  for (const responses::SeriesPoint& point : series.points) {
    if (options.json) print_response(point);
    if (point.parked_count == 0 && point.resolved_count == 0) continue;
    rows.push_back({point.at, std::to_string(point.parked_count), std::to_string(point.resolved_count)});
  }
  if (options.json) return;
  if (rows.size() == 1)
    return std::println(stderr, "No key parked or was resolved in {}.", core::format_duration(range));
  write_output(format_table(rows));
  std::println(stderr, "Each line counts {}.", core::format_duration(Duration{series.step_ms}));
}

}  // namespace layby::cli
