#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <string>

#include "ops/leader/aggregate.hpp"
#include "ops/leader/job_scheduler.hpp"
#include "ops/view/view.hpp"

namespace layby::ops {

/// Advances the open jobs by one commit at a time: it builds their sets, expires previews, and owns a scheduler for
/// each running job. The next leader needs only the log. Only the leader's thread calls it.
class JobRunner {
 public:
  /// A job that has not started is cancelled after this time, or when this many newer ones have not started either.
  static constexpr Duration preview_timeout = std::chrono::hours{1};
  static constexpr std::size_t max_preview_count = 20;

  enum class Load {
    idle,
    waiting,  ///< A job waits for answers or for its rate.
    busy,     ///< Another step may be ready now.
  };

  explicit JobRunner(const View& view) : view_(view) {}

  /// The state of `aggregate` must be the view.
  Load run_step(Aggregate& aggregate, const Router& router, Time now);

 private:
  void extend_set(Aggregate& aggregate, const Job& job) const;

  const View& view_;
  /// By job id.
  std::map<std::string, JobScheduler> schedulers_;
  /// Selects the running job that goes first.
  std::size_t round_robin_index_ = 0;
};

}  // namespace layby::ops
