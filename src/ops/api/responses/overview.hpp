#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <boost/describe/enum.hpp>

#include "layby/ledger.hpp"
#include "ops/api/responses/field_types.hpp"

namespace layby::ops::responses {

BOOST_DEFINE_ENUM_CLASS(SubscriptionState, running, stopped, silent, problem, retiring, paused, standby, outage,
                        incomplete, unwatched)

struct SlowKeySummary : Object {
  std::string topic{};
  Partition partition = 0;
  Offset offset = 0;
  std::uint64_t record_count = 0;
  Bytes key{};

  void visit_fields(auto& visit) {
    visit("topic", topic);
    visit("partition", partition);
    visit("offset", offset);
    visit("records", record_count);
    visit("key", key);
  }
};

struct ShardOverview : Object {
  Partition shard = 0;
  std::string owner{};
  std::int64_t term = 0;
  std::int64_t lag = 0;
  bool paused = false;
  std::optional<std::string> outage{};
  std::optional<std::string> problem{};
  std::optional<std::string> throttling{};
  std::uint64_t undelivered_count = 0;
  Timestamp last_heartbeat_at{};
  std::int64_t heartbeat_interval_ms = 0;
  std::optional<Timestamp> silent_since{};
  std::optional<Timestamp> stopped_at{};
  Omittable<std::vector<SlowKeySummary>> slow_keys{};

  void visit_fields(auto& visit) {
    visit("shard", shard);
    visit("owner", owner);
    visit("term", term);
    visit("lag", lag);
    visit("paused", paused);
    visit("outage", outage);
    visit("problem", problem);
    visit("throttling", throttling);
    visit("undelivered", undelivered_count);
    visit("heard_at", last_heartbeat_at);
    visit("interval", heartbeat_interval_ms);
    visit("silent_since", silent_since);
    visit("stopped_at", stopped_at);
    visit("slow_keys", slow_keys);
  }
};

/// Open entries by status.
struct EntryCounts : Object {
  Omittable<std::uint64_t> scheduled{};
  Omittable<std::uint64_t> exhausted{};
  Omittable<std::uint64_t> unrecoverable{};
  Omittable<std::uint64_t> draining{};

  void visit_fields(auto& visit) {
    visit("scheduled", scheduled);
    visit("exhausted", exhausted);
    visit("unrecoverable", unrecoverable);
    visit("draining", draining);
  }
};

struct SubscriptionOverview : Object {
  SubscriptionId subscription{};
  OpenEnum<SubscriptionState> state{};
  std::uint64_t parked_count = 0;
  EntryCounts entry_counts{};
  std::uint64_t held_count = 0;
  std::optional<Timestamp> oldest_failed_at{};
  std::uint64_t lag = 0;
  /// The minimum over the shards.
  std::optional<Timestamp> last_heartbeat_at{};
  Omittable<std::uint64_t> split_key_count{};
  std::optional<std::string> warning{};
  int shard_count = 0;
  std::vector<ShardOverview> shards{};

  void visit_fields(auto& visit) {
    visit("service", subscription.service);
    visit("subscription", subscription.name);
    visit("state", state);
    visit("parked", parked_count);
    visit("statuses", entry_counts);
    visit("held", held_count);
    visit("oldest", oldest_failed_at);
    visit("lag", lag);
    visit("heard_at", last_heartbeat_at);
    visit("split_keys", split_key_count);
    visit("warning", warning);
    visit("shard_count", shard_count);
    visit("shards", shards);
  }
};

/// GET /v1/status
struct Overview : Object {
  std::string replica{};
  std::optional<std::string> leader{};
  /// Why the replica's view may be stale.
  std::optional<std::string> staleness_reason{};
  Omittable<std::string> problem{};
  Timestamp now{};
  std::vector<SubscriptionOverview> subscriptions{};

  void visit_fields(auto& visit) {
    visit("replica", replica);
    visit("leader", leader);
    visit("trouble", staleness_reason);
    visit("problem", problem);
    visit("now", now);
    visit("subscriptions", subscriptions);
  }
};

struct SeriesPoint : Object {
  Timestamp at{};
  std::uint64_t parked_count = 0;
  std::uint64_t resolved_count = 0;

  void visit_fields(auto& visit) {
    visit("at", at);
    visit("parked", parked_count);
    visit("resolved", resolved_count);
  }
};

/// GET /v1/series
struct Series : Object {
  std::int64_t step_ms = 0;
  std::vector<SeriesPoint> points{};

  void visit_fields(auto& visit) {
    visit("step", step_ms);
    visit("points", points);
  }
};

}  // namespace layby::ops::responses
