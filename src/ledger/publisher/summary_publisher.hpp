#pragma once

#include <vector>

#include "core/time.hpp"
#include "ledger/publisher/ledger_accessor.hpp"
#include "ledger/publisher/sender.hpp"

namespace layby::ledger::publisher {

/// Publishes shard summaries, and keeps the last delivered ones. Only the publisher thread calls it.
class SummaryPublisher {
 public:
  SummaryPublisher(LedgerAccessor& ledger, Sender& sender, Duration heartbeat_interval)
      : ledger_(ledger), sender_(sender), heartbeat_interval_(heartbeat_interval) {}

  /// Publishes every summary.
  void publish_heartbeat();
  /// Publishes the summaries that differ in any field from the last delivered ones.
  void publish_changed();
  /// Publishes the summaries whose outage, problem or lag makes the last delivered one stale.
  void refresh_stale();

  /// By core::SteadyClock.
  [[nodiscard]] Time next_heartbeat_at() const { return next_heartbeat_at_; }
  [[nodiscard]] Time next_refresh_at() const { return next_refresh_at_; }

 private:
  void publish_summaries(bool include_unchanged);
  std::vector<ShardSummary> read_summaries(ParkedOps& ledger) const;
  /// Returns true if all were delivered.
  bool send_summaries(const std::vector<ShardSummary>& summaries);

  LedgerAccessor& ledger_;
  Sender& sender_;
  Duration heartbeat_interval_;
  core::SteadyClock clock_;
  std::vector<ShardSummary> delivered_;
  Time next_heartbeat_at_{};
  Time next_refresh_at_{};
};

}  // namespace layby::ledger::publisher
