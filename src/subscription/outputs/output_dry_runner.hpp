#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "core/mutex.hpp"
#include "layby/delivery.hpp"

namespace layby::subscription {

/// Finds the calls whose outputs the broker refuses for a reason that no topic setting shows.
///
/// For a while after a refused commit, outputs to its topics get a dry run before their shard receives them. Pending
/// calls share one dry run, which is bisected if it is refused. So further refusals restart no shard and repeat no
/// call. Thread-safe; only `stop` blocks.
class OutputDryRunner {
 public:
  explicit OutputDryRunner(broker::Backend& backend) : backend_(backend) {}

  /// Starts dry runs for `topics`. They use the `role` of the first call.
  void add_suspect_topics(const std::set<std::string>& topics, const std::string& role);
  [[nodiscard]] bool needs_dry_run(const Verdict& verdict) const;
  /// Calls `complete` from another thread, with `verdict` or with a rejection that has the broker's reason.
  void submit_verdict(Verdict verdict, Completion complete);
  /// Waits for the dry run in progress. No completion is called after it returns.
  void stop();

 private:
  using Steady = std::chrono::steady_clock;

  struct Suspicion {
    Steady::time_point last_refusal{};
    /// How long dry runs continue after `last_refusal`.
    Duration period{};
  };
  struct PendingVerdict {
    Verdict verdict;
    Completion complete;
    /// The verdict's records for suspect topics.
    std::vector<Record> records{};
  };

  [[nodiscard]] bool is_suspect_locked(const Record& record) const LAYBY_REQUIRES(mutex_);
  void process_queue(const std::string& role, const std::stop_token& stop);
  std::vector<PendingVerdict> take_batch(const std::stop_token& stop);
  void bisect_batch(broker::DryRunWriter& writer, std::span<PendingVerdict> batch, const std::stop_token& stop);
  void record_refusal(std::span<const Record> records);

  broker::Backend& backend_;
  mutable core::Mutex mutex_;
  std::condition_variable_any queue_changed_;
  std::map<std::string, Suspicion> suspect_topics_ LAYBY_GUARDED_BY(mutex_);
  std::deque<PendingVerdict> queue_ LAYBY_GUARDED_BY(mutex_);
  bool stopped_ LAYBY_GUARDED_BY(mutex_) = false;
  /// Started under `mutex_`, unless `stopped_` is set.
  std::jthread thread_;
};

}  // namespace layby::subscription
