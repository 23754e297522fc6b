#include "ops/leader/shard_monitor.hpp"

#include <set>

namespace layby::ops {
namespace {

/// Added to two summary intervals, to allow for a handover or a slow broker.
constexpr Duration heartbeat_grace_period = std::chrono::seconds{2};

/// A handover or a quick restart takes less, and so never shows as a stop.
constexpr Duration takeover_timeout = std::chrono::seconds{3};

/// A single digest mismatch is usually a change that is still in transit.
constexpr int max_mismatch_count = 2;

/// An unresponsive shard's ledger rarely changes.
constexpr int unresponsive_audit_intervals = 10;

/// An external ledger has no UUID, and no topic that ops could read.
bool has_ledger_topic(const ShardSummary& summary) { return !summary.ledger.empty(); }

bool is_retiring_or_retired(const ShardSummary& summary) {
  return summary.stage == Stage::retiring || summary.stage == Stage::retired;
}

/// False if the summary already says that the shard has no owner: it stopped cleanly, or no node's handler is ready.
bool needs_lease(const ShardSummary& summary) {
  return has_ledger_topic(summary) && !summary.stopped.value_or(false) && !(summary.owner.empty() && summary.outage);
}

bool is_takeover_overdue(const Shard& shard, Duration summary_age) {
  return shard.summary.stopped.value_or(false) && !shard.stopped_at && summary_age >= takeover_timeout;
}

/// The subscriptions that have several ledgers. Only the manifest tells which is the current one.
std::set<SubscriptionId> find_recreated_subscriptions(std::span<const Shard> shards) {
  std::set<SubscriptionId> recreated;
  for (std::size_t i = 1; i < shards.size(); ++i) {
    const ShardSummary& previous = shards[i - 1].summary;
    const ShardSummary& current = shards[i].summary;
    if (has_ledger_topic(previous) && previous.subscription == current.subscription &&
        previous.ledger != current.ledger) {
      recreated.insert(current.subscription);
    }
  }
  return recreated;
}

}  // namespace

void ShardMonitor::record_heartbeat(const ShardId& shard, bool digest_matches, Time now) {
  HeartbeatState& state = states_[shard];
  state.updated_at = now;
  state.has_heartbeat = true;
  state.mismatch_count = digest_matches ? 0 : state.mismatch_count + 1;
}

ShardMonitor::Findings ShardMonitor::check_shards(std::span<const Shard> shards, Time now,
                                                  const std::map<ShardId, Time>& lease_expiries) {
  const auto recreated = find_recreated_subscriptions(shards);
  std::map<ShardId, HeartbeatState> next_states;
  Findings findings;
  for (const Shard& shard : shards) {
    const ShardId id = shard.get_id();
    const Duration interval = shard.summary.interval;
    const auto previous = states_.find(id);
    HeartbeatState& state = next_states[id] =
        previous == states_.end() ? HeartbeatState{.updated_at = now} : previous->second;

    const bool is_retired = shard.summary.stage == Stage::retired;
    if (std::exchange(state.is_retired, is_retired) != is_retired) state.audited_at.reset();
    // A heartbeat after the expiry shows that a node is alive.
    const auto expiry = lease_expiries.find(id);
    const bool is_owner_dead = expiry != lease_expiries.end() && needs_lease(shard.summary) &&
                               (!state.has_heartbeat || state.updated_at <= expiry->second);
    if (!shard.is_unresponsive && !is_retired &&
        (is_owner_dead || now - state.updated_at > 2 * interval + heartbeat_grace_period)) {
      findings.unresponsive.emplace_back(id, state.has_heartbeat ? state.updated_at : shard.last_heartbeat_at);
      state.audited_at.reset();
    }
    if (is_takeover_overdue(shard, now - state.updated_at)) findings.stopped.push_back(id);
    if (!has_ledger_topic(shard.summary)) continue;
    // An unresponsive or a retiring owner may have committed changes that it never published.
    const bool may_diverge = is_retiring_or_retired(shard.summary) || state.mismatch_count >= max_mismatch_count ||
                             recreated.contains(id.subscription);
    const Duration audit_interval = may_diverge ? interval : unresponsive_audit_intervals * interval;
    if ((may_diverge || shard.is_unresponsive) && (!state.audited_at || now - *state.audited_at >= audit_interval)) {
      findings.audits.push_back(id);
      state.audited_at = now;
      state.mismatch_count = 0;
    }
  }
  states_ = std::move(next_states);
  return findings;
}

}  // namespace layby::ops
