#include "subscription/node/unowned_shard_reporter.hpp"

#include <algorithm>
#include <utility>

#include "ledger/state.hpp"

namespace layby::subscription {

void UnownedShardReporter::report_shards(std::span<const Partition> shards, const std::stop_token& stop) {
  refresh_snapshots(shards, stop);
  UnreadLagMeter::PositionsByShard positions;
  for (const auto& [id, snapshot] : snapshots_) positions[id] = snapshot.positions;
  auto lags = meter_.measure_lag(context_.options.topics, positions);

  std::vector<ShardSummary> summaries;
  for (const auto& [id, snapshot] : snapshots_) {
    ShardSummary& summary = summaries.emplace_back(snapshot.summary);
    if (summary.stage != Stage::standby) summary.lag = lags[id];
    context_.problems->append_to(summary.problem);
  }
  {
    const core::Lock lock{mutex_};
    summaries_ = std::move(summaries);
  }
  // Also when unchanged: a node that exits marks the same commits as stopped, and this overrides that in time.
  if (!snapshots_.empty() && !stop.stop_requested()) context_.node.publisher.flush();
}

void UnownedShardReporter::refresh_snapshots(std::span<const Partition> shards, const std::stop_token& stop) {
  std::erase_if(snapshots_, [&](const auto& snapshot) { return std::ranges::count(shards, snapshot.first) == 0; });
  if (shards.empty()) return;
  broker::Backend& backend = context_.node.backend;
  const std::string topic = context_.topics.ledger();
  for (const auto& [id, bounds] : backend.get_partition_bounds(topic, shards, broker::Isolation::uncommitted)) {
    if (snapshots_.contains(id) && snapshots_.at(id).ledger_end == bounds.end) continue;
    snapshots_.erase(id);
    const auto state = ledger::read_state(backend, {topic, id}, stop);
    if (!state || state->manifest() != context_.manifest || !state->checkpoint()) continue;
    const ledger::Checkpoint& checkpoint = *state->checkpoint();
    snapshots_[id] = {.ledger_end = bounds.end,
                      .summary = {.subscription = context_.id,
                                  .ledger = context_.manifest.uuid,
                                  .shard = id,
                                  .shards = context_.manifest.shard_count,
                                  .stamp = checkpoint.stamp,
                                  .entries = state->entries().size(),
                                  .held = state->held_count(),
                                  .digest = state->digest(),
                                  .undelivered = state->outbox().size(),
                                  .paused = checkpoint.paused,
                                  .outage = "its readiness check fails on every node",
                                  .problem = state->lifecycle().group_conflict,
                                  .stage = state->lifecycle().get_stage(),
                                  .outage_detail = ""},
                      .positions = checkpoint.positions};
  }
}

std::vector<ShardSummary> UnownedShardReporter::get_summaries() const {
  const core::Lock lock{mutex_};
  return summaries_;
}

}  // namespace layby::subscription
