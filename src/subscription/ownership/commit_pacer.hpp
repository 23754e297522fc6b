#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <optional>
#include <span>
#include <string>

#include "broker/backend.hpp"
#include "core/logger.hpp"
#include "core/mutex.hpp"
#include "subscription/ownership/commit_budget.hpp"

namespace layby::subscription {

/// Makes a node's large commits wait, in arrival order, until its CommitBudget allows them. Thread-safe.
class CommitPacer {
 public:
  CommitPacer(const broker::Backend& backend, const Clock& clock) : backend_(backend), clock_(clock) {}

  [[nodiscard]] std::size_t get_max_commit_bytes();
  /// Calls `commit` once `records` may be written, or once `is_urgent` returns true.
  void run_commit(std::span<const Record> records, const std::function<bool()>& is_urgent,
                  const std::function<void()>& commit);

  /// Updates what `get_throttling` returns. Returns whether that changed, and logs the change.
  bool poll_throttling(const core::Logger& log);
  /// Returns the text for `ShardSummary::throttling`.
  [[nodiscard]] std::optional<std::string> get_throttling() const;

 private:
  void advance_locked() LAYBY_REQUIRES(mutex_) { budget_.advance(clock_.now(), backend_.get_throttle_time()); }

  const broker::Backend& backend_;
  const Clock& clock_;
  mutable core::Mutex mutex_;
  std::condition_variable budget_changed_;
  CommitBudget budget_ LAYBY_GUARDED_BY(mutex_);
  /// The size of each waiting commit.
  std::list<std::size_t> queue_ LAYBY_GUARDED_BY(mutex_);
  bool throttled_ LAYBY_GUARDED_BY(mutex_) = false;
};

}  // namespace layby::subscription
