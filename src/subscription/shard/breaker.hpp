#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "layby/subscription.hpp"
#include "subscription/shard/failure.hpp"
#include "subscription/shard/handler_history.hpp"

namespace layby::subscription {

/// The circuit breaker of one shard: distinguishes an outage of the handler from failures of single keys, and limits
/// the call rate after an outage. Only the OutageTracker changes its state. Guarded by the shard's lock.
class Breaker {
 public:
  enum class State : std::uint8_t {
    closed,
    unreachable,  ///< Any verdict but `unreachable` in this shard ends it.
    failing,      ///< Many distinct keys have failed. An answer in any shard ends it.
    rejecting,    ///< The handler has rejected every record. A success in any shard ends it.
  };

  /// The context of a failed call.
  struct FailedCall {
    /// It was the first call of a key without an entry, and the handler has not answered since it began.
    bool adds_failing_key = false;
    /// The key was read before the last outage ended, so it may be part of the run of bad records that began it.
    bool predates_recovery = false;
    bool parked = false;
    /// The handler has answered for other keys since this record's previous failure.
    bool others_answered = false;
    HistoryPosition start{};
    std::uint64_t key_hash = 0;
    /// The key's records that would enter the ledger if it parked now.
    std::uint64_t record_count = 1;
  };

  Breaker(const Subscription& options, std::shared_ptr<HandlerHistory> history);

  [[nodiscard]] State get_state() const { return state_; }
  /// While it is open, every new call is a probe.
  [[nodiscard]] bool is_open() const { return state_ != State::closed; }
  [[nodiscard]] const HandlerHistory& get_history() const { return *history_; }
  /// The latest failure, in the states `unreachable` and `failing`.
  [[nodiscard]] const std::optional<Reason>& get_outage_reason() const { return outage_reason_; }
  /// How often it has left the state `closed`.
  [[nodiscard]] std::uint64_t get_open_count() const { return open_count_; }

  /// Whether `follow_history` could change the state.
  [[nodiscard]] bool may_be_outdated() const { return is_open() || history_->is_intake_paused(); }
  /// Opens or closes according to what other shards have seen.
  void follow_history(Time now);

  /// The earliest time at which the ramp after an outage allows a call.
  [[nodiscard]] Time get_next_call_time() const {
    if (!ramp_ || ramp_->credits > 0) return {};
    return ramp_->started_at + std::min(Ramp::duration, (1 - ramp_->credits) * Ramp::credit_interval);
  }

  void record_call_start() {
    if (ramp_) --ramp_->credits;
  }
  void record_success(const HistoryPosition& call_start, Time now) {
    history_->record_answer(call_start);
    if (history_->is_counting_rejects()) history_->stop_counting_rejects();
    if (is_open() || ramp_) record_recovery(now);
  }
  void record_failure(const Verdict& verdict, const Reason& reason, const FailedCall& call, Time now);
  /// A record has arrived for a key that is parked as unrecoverable. It counts towards `pause_after_rejects`.
  void record_held_record(std::uint64_t key_hash, Time now);

  /// For an operator's `resume`: closes, and clears the failures and rejects that opened it.
  void resume(Time now);
  void close(Time now);
  /// Replaces the outage's reason with a generic one, since it may be that of an erased key.
  void clear_reason();

 private:
  /// Limits the calls after an outage, so that a handler that has just recovered is not overloaded.
  struct Ramp {
    static constexpr Duration duration{2000};
    static constexpr Duration credit_interval{10};

    Time started_at;
    /// A call uses one credit. A failure returns it and an answer returns two; time adds more.
    int credits = 2;
  };

  [[nodiscard]] bool has_too_many_failures(const Verdict& verdict, Time now) const;
  void record_recovery(Time now);
  void count_reject(const Verdict& verdict, const Reason& reason, const FailedCall& call, Time now);
  void open(State state);

  int outage_after_;
  int pause_after_rejects_;
  std::shared_ptr<HandlerHistory> history_;
  State state_ = State::closed;
  std::optional<Reason> outage_reason_;
  std::uint64_t answer_count_at_open_ = 0;
  std::uint64_t open_count_ = 0;
  std::optional<Ramp> ramp_;
};

}  // namespace layby::subscription
