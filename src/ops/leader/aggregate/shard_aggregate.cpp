#include "ops/leader/aggregate/shard_aggregate.hpp"

#include <chrono>
#include <utility>

namespace layby::ops {
namespace {

/// Used until a shard's first summary gives its interval.
constexpr Duration default_summary_interval = std::chrono::seconds{30};

void apply_to_summary(Action::Kind kind, ShardSummary& summary) {
  using Kind = Action::Kind;
  if (kind == Kind::pause || kind == Kind::resume) summary.paused = kind == Kind::pause;
  if (kind == Kind::accept_gap || kind == Kind::seek) summary.problem.reset();
  if (kind == Kind::resume && summary.stage == Stage::retiring) summary.stage.reset();
  if (kind == Kind::stop_intake && summary.stage != Stage::retired) summary.stage = Stage::retiring;
  if (kind == Kind::retire) summary.stage = Stage::retired;
}

}  // namespace

const Shard* ShardAggregate::find(const ShardId& id) {
  const ShardsById& shards = load_shards(id.subscription);
  const auto iterator = shards.find(id);
  return iterator == shards.end() ? nullptr : &iterator->second;
}

void ShardAggregate::handle(const ShardSummary& summary) {
  Shard shard{.summary = summary, .last_heartbeat_at = now_};
  // Record keys are not logged. The API reads them from the latest heartbeat.
  shard.summary.slow_keys.clear();
  const Shard* stored = find(shard.get_id());
  if (stored != nullptr) {
    if (stored->retired) return;
    if (summary.stamp < stored->summary.stamp || (stored->answer && summary.stamp < stored->answer->stamp)) return;
  }
  batch_.heartbeats.push_back(summary);
  if (stored == nullptr || stored->is_unresponsive || stored->summary != shard.summary)
    store(Event::reported, std::move(shard));
}

void ShardAggregate::add_placeholder(const ShardId& id) {
  const ShardSummary summary{.subscription = id.subscription,
                             .ledger = id.ledger,
                             .shard = id.shard,
                             .shards = 0,
                             .interval = default_summary_interval};
  store(Event::noticed, {.summary = summary, .last_heartbeat_at = now_});
}

void ShardAggregate::add_discovered_shard(const Shard& shard) {
  if (find(shard.get_id()) == nullptr) store(Event::noticed, shard);
}

void ShardAggregate::apply_action(Action::Kind kind, const Answer& answer) {
  for (const auto& [id, stored] : load_shards(answer.subscription)) {
    const bool is_stale =
        answer.stamp <= stored.summary.stamp || (stored.answer && answer.stamp < stored.answer->stamp);
    if (id.shard != answer.shard || is_stale || stored.retired) continue;
    Shard shard = stored;
    shard.answer = answer;
    apply_to_summary(kind, shard.summary);
    store(Event::commanded, std::move(shard));
  }
}

void ShardAggregate::mark_ledger_missing(const ShardId& id) {
  const Shard* stored = find(id);
  if (stored == nullptr) return;
  if (stored->summary.stage == Stage::retired) return mark_retired(id);
  Shard shard = *stored;
  shard.summary.problem = "its ledger topic is gone, and what was parked there with it";
  if (shard != *stored) store(Event::lost, std::move(shard));
}

void ShardAggregate::mark_retired(const ShardId& id) {
  const Shard* stored = find(id);
  if (stored == nullptr || stored->retired) return;
  store(Event::retired, {.summary = stored->summary, .last_heartbeat_at = now_, .retired = true});
}

void ShardAggregate::mark_unresponsive(const ShardId& id, Time last_heartbeat_at) {
  const Shard* stored = find(id);
  if (stored == nullptr || stored->is_unresponsive || stored->retired) return;
  Shard shard = *stored;
  shard.is_unresponsive = true;
  shard.last_heartbeat_at = last_heartbeat_at;
  store(Event::silent, std::move(shard));
}

void ShardAggregate::mark_stopped(const ShardId& id) {
  const Shard* stored = find(id);
  if (stored == nullptr || stored->stopped_at || stored->retired) return;
  Shard shard = *stored;
  shard.stopped_at = shard.last_heartbeat_at;
  store(Event::stopped, std::move(shard));
}

void ShardAggregate::store(Event event, Shard shard) {
  load_shards(shard.summary.subscription).insert_or_assign(shard.get_id(), shard);
  batch_.changes.push_back({event, now_, std::move(shard)});
}

ShardAggregate::ShardsById& ShardAggregate::load_shards(const SubscriptionId& subscription) {
  const auto [iterator, is_new] = cache_.try_emplace(subscription);
  ShardsById& shards = iterator->second;
  if (is_new) {
    for (const Shard& shard : state_.get_active_shards(subscription)) shards.emplace(shard.get_id(), shard);
    for (const Shard& shard : state_.get_retired_shards(subscription)) shards.emplace(shard.get_id(), shard);
  }
  return shards;
}

}  // namespace layby::ops
