#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "ops/leader/aggregate.hpp"
#include "ops/leader/pacer.hpp"

namespace layby::ops {

/// The entries of one running job for one subscription: those that are pending, and those that are deferred because the
/// pacer allowed no more. An index is a position in the job's set. Only the leader's thread calls it.
///
/// An entry can be pending because its call hangs or because no node is running. Only the second leads to a burst, so
/// a paced job probes a shard whose answers are late: the probe's answer proves that it has read the earlier commands.
class JobQueue {
 public:
  explicit JobQueue(SubscriptionId subscription) : subscription_(std::move(subscription)) {}

  /// Starts a commit's step.
  void refill(std::optional<std::uint32_t> rate, Time now);
  /// Whether the pacer allows another entry in this step.
  [[nodiscard]] bool has_allowance() const { return allowance_ > 0; }
  void consume_allowance();

  void defer(std::uint64_t index) { deferred_.insert(index); }
  [[nodiscard]] std::uint64_t get_deferred_count() const { return deferred_.size(); }
  /// These two require a deferred entry.
  [[nodiscard]] std::uint64_t get_first_deferred() const { return *deferred_.begin(); }
  void pop_deferred() { deferred_.erase(deferred_.begin()); }

  /// `action` was sent for `index`, and has no answer.
  void add_pending(std::uint64_t index, const ActionRecord& action);
  /// Does nothing unless `index` is pending.
  void record_answer(std::uint64_t index, Time now);
  [[nodiscard]] std::uint64_t get_pending_count() const { return pending_.size(); }
  [[nodiscard]] std::vector<std::uint64_t> get_pending_indexes() const;

  /// Probes each shard that has a late entry and no outstanding probe.
  void send_probes(Aggregate& aggregate, const Router& router, Time now);
  /// Ignores an answer to another queue's probe.
  void record_probe_answer(const Answer& answer);

 private:
  struct PendingEntry {
    /// Empty for an external ledger, which applies one action at a time and is not probed.
    std::optional<Partition> shard;
    Time sent_at;
    /// True once a later probe of the shard was answered.
    bool is_read = false;
  };
  struct Probe {
    std::string id;
    Time sent_at;
  };

  SubscriptionId subscription_;
  Pacer pacer_;
  std::uint64_t allowance_ = 0;
  std::set<std::uint64_t> deferred_;
  std::map<std::uint64_t, PendingEntry> pending_;
  /// The outstanding probe of each shard.
  std::map<Partition, Probe> probes_;
};

}  // namespace layby::ops
