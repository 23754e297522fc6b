#pragma once

#include <functional>
#include <future>
#include <optional>
#include <stop_token>
#include <thread>

#include "ops/context.hpp"
#include "ops/leader/command_router.hpp"
#include "ops/leader/erasure/erasure_plan.hpp"
#include "ops/leader/erasure/erasure_scope.hpp"
#include "ops/readers/archive_reader.hpp"

namespace layby::ops {

/// Completes the answered erasures, one at a time, and schedules the compaction that follows them. An erasure keeps its
/// key until its last commit, so the next leader restarts one that was interrupted.
///
/// Only the leader's thread calls it. It owns a search thread, which reads `scope_`, uses `archive_`, and returns its
/// plan through a future; there is no lock.
class Eraser {
 public:
  Eraser(const Context& context, RefusedCommits& refused_commits)
      : context_(context), refused_commits_(refused_commits), archive_(context.backend) {}

  /// Adds the next step to `aggregate`, whose state must be the view. Returns whether another step may be ready.
  bool run_step(Aggregate& aggregate, const Router& router, Time now);

 private:
  void start_erasure(Aggregate& aggregate, const ActionRecord& erasure);
  void start_search(std::move_only_function<ErasurePlan(std::stop_token)> search);
  /// Sets `plan_` if the search has ended without an error.
  void poll_search(Aggregate& aggregate, Time now);
  void trigger_compaction(Aggregate& aggregate, const Router& router, Time now) const;

  const Context& context_;
  RefusedCommits& refused_commits_;
  ArchiveReader archive_;
  Time next_search_at_{};
  Time next_compaction_check_at_{};
  Time next_cleanup_at_{};
  /// The erasure in progress. Empty during a cleanup of legacy ids.
  std::optional<ErasureScope> scope_;
  std::future<ErasurePlan> search_;
  std::optional<ErasurePlan> plan_;
  std::jthread search_thread_;
};

}  // namespace layby::ops
