#include "ops/readers/lease_monitor.hpp"

#include <optional>
#include <ranges>
#include <utility>
#include <vector>

#include "core/auto_reset_event.hpp"
#include "election/coordination_cache.hpp"
#include "election/lease_tracker.hpp"
#include "ledger/topics.hpp"

namespace layby::ops {

using namespace std::chrono_literals;

/// The state of one attempt to follow the coordination topic. Only the monitor's thread uses it.
class LeaseMonitor::Follower {
 public:
  explicit Follower(const Context& context)
      : context_(context),
        cache_(context.backend, election::ensure_topic(context.backend), [this] { readable_.notify(); }) {
    cache_.add_partitions(broker::make_partition_numbers(cache_.partition_count()));
  }

  /// Reads the new records, and returns the leases that have had no successor for `successor_timeout`. Throws
  /// BrokerError.
  ExpiredLeases poll_leases(const std::stop_token& stop) {
    while (!stop.stop_requested() && read_records()) {
    }
    confirm_expiries(stop);
    ExpiredLeases leases;
    for (const auto& [role, lease] : leases_) {
      if (lease.is_confirmed) {
        leases[role.str()] = {lease.tracker.state().term.value_or(Term{}), lease.tracker.get_vacancy_time()};
      }
    }
    return leases;
  }

 private:
  /// A standby takes a role within milliseconds of the end of its lease.
  static constexpr Duration successor_timeout = 3s;
  /// A slower read suggests a broker outage, during which no node could take a role either.
  static constexpr Duration max_read_time = 2s;

  struct TrackedLease {
    election::LeaseTracker tracker{Duration{}};
    /// The end of the first read of a series in which every read found the lease expired.
    std::optional<Time> vacant_since;
    bool is_confirmed = false;

    /// False after a resignation, which is part of a handover or of a clean stop.
    [[nodiscard]] bool is_expired(Time now) const { return tracker.state().lease && now >= tracker.get_vacancy_time(); }
  };

  /// Returns false if there was no new record.
  bool read_records() {
    return cache_.poll([this](const election::DecodedRecord& entry) {
      const Time now = context_.clock.now();
      TrackedLease& lease = leases_[entry.key.role];
      lease.tracker.apply_record(entry, now);
      if (lease.is_expired(now)) return;
      lease.vacant_since.reset();
      lease.is_confirmed = false;
    });
  }

  /// Reads `partitions` up to their current ends. Returns false at `deadline`, or if stopped.
  bool read_to_end(std::span<const Partition> partitions, Time deadline, const std::stop_token& stop) {
    for (const auto& [partition, bounds] : cache_.add_partitions(partitions)) {
      while (cache_.get_position(partition) < bounds.end) {
        if (stop.stop_requested() || context_.clock.now() >= deadline) return false;
        if (!read_records()) readable_.wait_for(deadline - context_.clock.now(), stop);
      }
    }
    return context_.clock.now() < deadline;
  }

  void confirm_expiries(const std::stop_token& stop) {
    const Time start = context_.clock.now();
    const auto is_suspect = [&](const TrackedLease& lease) { return !lease.is_confirmed && lease.is_expired(start); };
    std::map<Partition, std::vector<TrackedLease*>> suspects;
    for (auto& [role, lease] : leases_) {
      if (is_suspect(lease)) suspects[cache_.get_partition(role)].push_back(&lease);
    }
    if (suspects.empty()) return;
    if (cache_.has_topic_changed()) throw BrokerError("the coordination topic was recreated or repartitioned");

    const auto partitions = suspects | std::views::keys | std::ranges::to<std::vector>();
    const bool is_current = read_to_end(partitions, start + max_read_time, stop);
    for (TrackedLease* lease : suspects | std::views::values | std::views::join) {
      if (!is_current || !is_suspect(*lease)) {
        lease->vacant_since.reset();
      } else if (!lease->vacant_since) {
        lease->vacant_since = context_.clock.now();
      } else {
        lease->is_confirmed = start - *lease->vacant_since >= successor_timeout;
      }
    }
  }

  const Context& context_;
  core::AutoResetEvent readable_;
  election::CoordinationCache cache_;
  std::map<Role, TrackedLease> leases_;
};

LeaseMonitor::LeaseMonitor(const Context& context)
    : context_(context), thread_([this](const std::stop_token& stop) { run(stop); }) {}

std::map<ShardId, Time> LeaseMonitor::find_expired_leases(std::span<const Shard> shards) const {
  std::map<ShardId, Time> expiry_times;
  const core::Lock lock{mutex_};
  for (const Shard& shard : shards) {
    const ShardSummary& summary = shard.summary;
    const auto lease = expired_leases_.find(
        ledger::Topics{context_.backend.get_names(), summary.subscription}.shard_role(summary.shard));
    // A lease of an earlier term says nothing about the owner that sent the summary.
    if (lease != expired_leases_.end() && lease->second.term >= summary.stamp.term) {
      expiry_times.emplace(shard.get_id(), lease->second.expired_at);
    }
  }
  return expiry_times;
}

void LeaseMonitor::run(const std::stop_token& stop) {
  do {
    try {
      Follower follower{context_};
      do {
        publish_leases(follower.poll_leases(stop));
      } while (core::sleep_for(250ms, stop));
    } catch (const Error& error) {
      publish_leases({});
      context_.logger.debug("ops cannot read the shards' leases, and will retry: {}", error.what());
    }
  } while (core::sleep_for(2s, stop));
}

void LeaseMonitor::publish_leases(ExpiredLeases leases) {
  const core::Lock lock{mutex_};
  expired_leases_ = std::move(leases);
}

}  // namespace layby::ops
