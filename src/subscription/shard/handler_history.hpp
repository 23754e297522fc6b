#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>

#include "core/mutex.hpp"
#include "layby/clock.hpp"

namespace layby::subscription {

/// The counts of a HandlerHistory at one moment.
struct HistoryPosition {
  std::uint64_t answer_count = 0;
  std::uint64_t failure_count = 0;
};

/// What a node has observed of a subscription's handler. All its shards share one, since a success in one shard shows
/// that the failures in another are no outage. An answer is a verdict that shows that the handler works: `ok` or
/// `reject`.
///
/// Thread-safe. `mutex_` is a leaf lock, and successes do not take it while no key is failing.
class HandlerHistory {
 public:
  /// The distinct keys that have failed since the last answer.
  struct FailingKeys {
    int count = 0;
    /// The subset that counts towards `outage_after`.
    int outage_count = 0;
    Time first_failed_at{};
  };

  /// Records that were rejected, or that arrived for a key that is parked as unrecoverable.
  struct RejectedRecords {
    std::uint64_t key_hash = 0;
    std::uint64_t count = 1;
    /// The cause and the likely explanation. Empty to keep those of the previous reject.
    std::string description{};
  };

  struct RejectPause {
    std::string problem;
    Time started_at;
  };

  [[nodiscard]] HistoryPosition get_position() const { return {answer_count_, failure_count_}; }
  /// Failures are numbered from 1. Those up to this number precede the start of a call that was answered. An answer to
  /// a call that was already in flight does not show that the handler still works.
  [[nodiscard]] std::uint64_t get_answered_failure_number() const { return answered_failure_number_; }
  /// The number of failures after `get_answered_failure_number()`.
  [[nodiscard]] std::uint64_t get_recent_failure_count() const {
    const std::uint64_t answered = answered_failure_number_;
    return failure_count_ - answered;
  }

  void record_answer(const HistoryPosition& call_start) {
    ++answer_count_;
    std::uint64_t answered = answered_failure_number_;
    while (answered < call_start.failure_count &&
           !answered_failure_number_.compare_exchange_weak(answered, call_start.failure_count)) {
    }
    if (has_failing_keys_) clear_failing_keys();
  }
  void record_failure() { ++failure_count_; }

  void add_failing_key(bool counts_towards_outage, Time now);
  [[nodiscard]] FailingKeys get_failing_keys() const;
  void clear_failing_keys();

  /// False once a record has succeeded, or an operator has resumed a paused intake.
  [[nodiscard]] bool is_counting_rejects() const { return counting_rejects_; }
  /// Pauses intake once the total reaches `pause_after_rejects`, unless that is 0 or all the records have one key.
  void count_rejected_records(RejectedRecords records, int pause_after_rejects, Time now);
  /// Also ends the pause.
  void stop_counting_rejects();
  [[nodiscard]] bool is_intake_paused() const { return intake_paused_; }
  [[nodiscard]] std::optional<RejectPause> find_reject_pause() const;

  /// Whether calls that hang have reached the limit on open calls, so that no more start.
  [[nodiscard]] bool is_at_call_limit() const { return at_call_limit_; }
  void set_at_call_limit(bool at_call_limit) { at_call_limit_ = at_call_limit; }

 private:
  std::atomic<std::uint64_t> answer_count_ = 0;
  std::atomic<std::uint64_t> failure_count_ = 0;
  std::atomic<std::uint64_t> answered_failure_number_ = 0;
  std::atomic<bool> at_call_limit_ = false;

  mutable core::Mutex mutex_;
  /// These three are written under `mutex_` and read without it.
  std::atomic<bool> has_failing_keys_ = false;
  std::atomic<bool> counting_rejects_ = true;
  std::atomic<bool> intake_paused_ = false;
  FailingKeys failing_keys_ LAYBY_GUARDED_BY(mutex_);
  std::uint64_t rejected_record_count_ LAYBY_GUARDED_BY(mutex_) = 0;
  std::optional<std::uint64_t> first_rejected_key_hash_ LAYBY_GUARDED_BY(mutex_);
  bool has_several_rejected_keys_ LAYBY_GUARDED_BY(mutex_) = false;
  std::string last_reject_description_ LAYBY_GUARDED_BY(mutex_);
  std::optional<RejectPause> reject_pause_ LAYBY_GUARDED_BY(mutex_);
};

}  // namespace layby::subscription
