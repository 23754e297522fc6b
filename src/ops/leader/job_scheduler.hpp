#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "ops/leader/aggregate.hpp"
#include "ops/leader/job_queue.hpp"
#include "ops/leader/pacer.hpp"

namespace layby::ops {

/// Sends one running job's entries in the order of its set, at its rate. An entry whose subscription takes no more for
/// now is deferred, so that other subscriptions' entries go on.
///
/// It owns one queue per subscription, and rebuilds them from the log: an index below the job's `sent` is deferred if
/// it has no action, and pending if its action has no answer. Only the leader's thread calls it.
class JobScheduler {
 public:
  struct StepResult {
    std::uint64_t sent_count = 0;
    /// True if a per-commit limit ended the step.
    bool has_more = false;
  };

  /// `job` is the running job as `aggregate` has it, and `state` is the aggregate's.
  JobScheduler(const StateReader& state, Aggregate& aggregate, const Job& job, Time now);

  /// Sends up to `max_count` entries. Call it once per commit, after `aggregate` has handled the commit's answers.
  StepResult run_step(Aggregate& aggregate, const Router& router, std::uint64_t max_count, Time now);

 private:
  /// An entry of the set that is to be sent. `queue` is null if its action id is already in use.
  struct Selection {
    std::uint64_t index = 0;
    JobQueue* queue = nullptr;
  };

  void record_answers(Aggregate& aggregate, const Job& job, Time now);
  void select_deferred(std::vector<Selection>& selections, std::uint64_t max_count);
  /// Reads the set from the job's `sent` on, and returns the index at which it stopped.
  std::uint64_t select_new(Aggregate& aggregate, const Job& job, std::vector<Selection>& selections,
                           std::uint64_t max_count, Time now);
  /// Whether no subscription of `job` takes another entry in this step.
  [[nodiscard]] bool is_blocked(const Job& job) const;
  JobQueue& get_queue(const SubscriptionId& subscription, const Job& job, Time now);
  /// The queue of the entry at `index`. Unknown entries share one.
  JobQueue& get_entry_queue(Aggregate& aggregate, const Job& job, std::uint64_t index, Time now);
  EntryVersion get_version(std::uint64_t index);

  const StateReader& state_;
  std::string job_id_;
  RateLimiter limiter_;
  /// By "service/subscription".
  std::map<std::string, JobQueue> queues_;
  /// The parts of the set that this step has read, by number. An erasure can change them between steps.
  std::map<std::uint64_t, std::vector<std::string>> parts_;
};

}  // namespace layby::ops
