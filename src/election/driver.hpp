#pragma once

#include <condition_variable>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "broker/backend.hpp"
#include "core/mutex.hpp"
#include "election/elector_context.hpp"
#include "election/state_machine.hpp"

namespace layby::election {

/// Owns one campaign's ElectionStateMachine and fenced writer, and executes its effects. Thread-safe. `mutex_` is
/// released around every call to the broker, the log sink and stop callbacks; no other lock is taken under it but
/// those of the context's events.
class ElectionDriver : public std::enable_shared_from_this<ElectionDriver> {
 public:
  struct LeaderStatus {
    bool caught_up = false;
    std::optional<MemberId> holder{};
  };

  ElectionDriver(std::shared_ptr<ElectorContext> context, const Role& role);

  [[nodiscard]] const Role& role() const { return role_; }
  [[nodiscard]] bool is_closed() const;
  [[nodiscard]] LeaderStatus get_status() const;

  /// The body of the campaign's thread: executes effects until the state machine has finished.
  void run();
  /// For the timer thread. Ends an expired term, and returns when to call again. It never waits for the broker.
  std::optional<Time> check_deadlines();

  // For the follower thread.
  /// Restarts from `history`, the role's records so far in `partition`.
  void attach(Partition partition, std::span<const Record> history);
  void apply_record(const DecodedRecord& record);
  void advance_position(Offset position);

  // For the user's threads, through Campaign and Tenure.
  void set_candidate(bool candidate);
  std::optional<Tenure> wait_to_lead(const std::stop_token& stop);
  std::vector<Offset> commit(Term term, std::span<const Record> records);
  Duration get_remaining_lease(Term term);
  void resign(Term term);
  void close();

 private:
  /// The term that `wait_to_lead` last returned.
  struct ActiveTerm {
    Term term;
    std::stop_source ended{};
  };

  /// Checks the state machine's deadlines and returns the current time.
  Time advance_time() LAYBY_REQUIRES(mutex_);
  /// Wakes all waiting threads, and fires the stop tokens that the new state requires. It may release `lock` briefly.
  void notify_change(core::Lock& lock) LAYBY_REQUIRES(mutex_);
  /// Fires the Tenure's stop token. That must happen before a successor can read the lease's tombstone.
  void signal_term_end(core::Lock& lock) LAYBY_REQUIRES(mutex_);
  void execute_effect(Effect effect, core::Lock& lock) LAYBY_REQUIRES(mutex_);
  void flush_log(core::Lock& lock) LAYBY_REQUIRES(mutex_);
  /// Also requests a topic check if `error` is a fence.
  Failure classify_error(const std::exception& error);

  std::shared_ptr<ElectorContext> context_;
  Role role_;

  mutable core::Mutex mutex_;
  std::condition_variable_any changed_;
  /// Buffers the state machine's log, because a blocking sink under `mutex_` would keep a lease from expiring.
  std::vector<std::pair<LogLevel, std::string>> log_lines_ LAYBY_GUARDED_BY(mutex_);
  ElectionStateMachine state_machine_ LAYBY_GUARDED_BY(mutex_);
  Partition partition_ LAYBY_GUARDED_BY(mutex_) = 0;
  std::optional<ActiveTerm> active_term_ LAYBY_GUARDED_BY(mutex_);
  /// Cancels an AcquireEpoch effect.
  std::stop_source epoch_stop_ LAYBY_GUARDED_BY(mutex_);
  /// Used without `mutex_`, by the one thread for which the state machine has reserved it.
  std::unique_ptr<broker::FencedWriter> writer_;
};

}  // namespace layby::election
