#pragma once

#include <string>
#include <utility>

#include "ops/leader/aggregate/action_aggregate.hpp"
#include "ops/leader/aggregate/entry_aggregate.hpp"
#include "ops/leader/aggregate/erasure_aggregate.hpp"
#include "ops/leader/aggregate/job_aggregate.hpp"
#include "ops/leader/aggregate/shard_aggregate.hpp"
#include "ops/leader/aggregate/write_batch.hpp"

namespace layby::ops {

/// Turns one batch of input into one write batch. It owns the write batch and one aggregate per entity; each of those
/// reads `state` overlaid with its own changes, and uses only the aggregates declared before it.
///
/// It does no I/O, and duplicate input adds nothing. It lives for one commit on the leader's thread and has no lock.
class Aggregate {
 public:
  /// `state` must outlive the aggregate and must not change while the aggregate receives input.
  Aggregate(const StateReader& state, Time now)
      : shards_(state, batch_, now),
        entries_(state, batch_, shards_, now),
        jobs_(state, batch_, entries_, now),
        actions_(state, batch_, shards_, entries_, jobs_, now),
        erasures_(batch_, shards_, entries_, jobs_, actions_, now) {}
  Aggregate(const Aggregate&) = delete;
  Aggregate& operator=(const Aggregate&) = delete;

  // The records of the command topic.
  void handle(const ParkedView& view) { entries_.handle(view); }
  void handle(const Resolution& resolution) { entries_.handle(resolution); }
  void handle(const ShardSummary& summary) { shards_.handle(summary); }
  void handle(const Answer& answer) { actions_.handle(answer); }
  void handle(const Request& request, const Route& route) { actions_.handle(request, route); }
  void handle(const JobCommand& command) { jobs_.handle(command); }

  /// Deletes a key of any kind from the log.
  void remove_log_key(std::string log_key) { batch_.removed_keys.push_back(std::move(log_key)); }

  ShardAggregate& shards() { return shards_; }
  EntryAggregate& entries() { return entries_; }
  JobAggregate& jobs() { return jobs_; }
  ActionAggregate& actions() { return actions_; }
  ErasureAggregate& erasures() { return erasures_; }

  [[nodiscard]] const WriteBatch& get_batch() const { return batch_; }

 private:
  WriteBatch batch_;
  ShardAggregate shards_;
  EntryAggregate entries_;
  JobAggregate jobs_;
  ActionAggregate actions_;
  ErasureAggregate erasures_;
};

}  // namespace layby::ops
