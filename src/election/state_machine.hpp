#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "core/logger.hpp"
#include "election/lease_tracker.hpp"
#include "election/roster_manager.hpp"
#include "election/timing.hpp"
#include "election/transactional_id_monitor.hpp"

namespace layby::election {

/// Append `records` outside any transaction. Answered by `on_stored`.
struct AppendRecords {
  std::vector<Record> records;
};
/// Start a new producer epoch and keep its writer; cancel once `is_acquiring_epoch` is false. Answered by
/// `on_epoch_acquired`.
struct AcquireEpoch {
  Duration timeout{};
};
/// Commit `record` with the writer. Answered by `on_stored`.
struct WriteLease {
  Record record;
};
/// Call `find_latest_transaction`. Answered by `on_transaction_described`.
struct DescribeTransaction {};
/// Destroy the writer. It has no answer.
struct ReleaseWriter {};

using Effect = std::variant<AppendRecords, AcquireEpoch, WriteLease, DescribeTransaction, ReleaseWriter>;

struct Failure {
  bool fenced = false;
  std::string_view reason;
  /// True if the broker responded with a permanent error.
  bool refused = false;
};

/// Makes every decision of one member's campaign for one role. Records, user requests and the time are its inputs, and
/// effects its outputs. It does no I/O and is not thread-safe. `now` is monotonic; call `check_deadlines` before any
/// other input.
///
/// To acquire the role, it appends a claim, reads back that the claim is valid, acquires an epoch, writes a lease, and
/// reads back that the lease follows the claim. So only one standby acquires an epoch, and never from stale state.
class ElectionStateMachine {
 public:
  /// With `check_transactional_id`, it does not claim while a foreign producer uses the role's transactional id.
  ElectionStateMachine(Role role, MemberId member, ElectionTiming timing, bool check_transactional_id,
                       core::Logger log);

  /// Ends a lease or a claim that has expired.
  void check_deadlines(Time now);
  /// The next time at which `check_deadlines`, `next_effect` or `find_holder` changes without another input.
  [[nodiscard]] std::optional<Time> get_next_deadline(Time now) const;

  // Input from the coordination topic.
  void apply_record(const DecodedRecord& record, Time now);
  /// The role's records below `position` have been applied. The first call must cover all that existed at the start.
  void advance_position(Offset position, Time now);
  /// The topic is about to be read from its start, and may have been recreated.
  void reset_log(Time now);

  // Effects and their results. At most one effect is pending; `on_failure` answers any that can throw.
  /// `wall_time` is written into records.
  std::optional<Effect> next_effect(Time now, Time wall_time);
  /// `offset` is that of the last record.
  void on_stored(Offset offset, Time now);
  void on_epoch_acquired(FencingToken token);
  void on_transaction_described(const std::optional<broker::Transaction>& latest, Time now, Time wall_time);
  void on_failure(const Failure& failure, Time now);

  // Input from the user.
  void set_candidate(bool candidate);
  /// Called when the user waits to lead: releases its term if that has ended. Returns true if it released one.
  bool release_ended_term();
  /// Returns the current term, once.
  std::optional<Term> take_term();
  /// Releases `term`, and clears its lease unless it has ended.
  void resign(Term term);
  /// Resigns and deregisters. Effects continue until `is_finished`.
  void close();
  /// Announces a commit of `size_bytes`, which may bring the next renewal forward.
  void prepare_commit(std::size_t size_bytes, Time now);
  /// Reserves the writer for the user. Returns false if it is in use or a renewal is due.
  bool try_begin_commit(Time now);
  void end_commit(const std::optional<Failure>& failure, Time now);

  [[nodiscard]] bool is_caught_up() const { return caught_up_; }
  [[nodiscard]] bool is_acquiring_epoch() const { return phase_ == Phase::acquiring_epoch; }
  [[nodiscard]] bool is_leading(Term term) const { return phase_ == Phase::leading && term_ == term; }
  [[nodiscard]] bool is_resigning(Term term) const { return phase_ == Phase::resigning && term_ == term; }
  [[nodiscard]] bool is_closed() const { return closed_; }
  [[nodiscard]] bool is_finished() const;
  [[nodiscard]] FencingToken token() const { return token_; }
  [[nodiscard]] std::optional<MemberId> find_holder(Time now) const;
  /// The minimum time before a successor of `term` can start.
  [[nodiscard]] Duration get_remaining_lease(Term term, Time now) const;

 private:
  enum class Phase { standby, claiming, acquiring_epoch, confirming_lease, leading, resigning };
  enum class Request { none, id_check, registration, claim, deregistration, removals, epoch, lease, resignation };

  std::optional<Effect> next_standby_effect(Time now, Time wall_time);
  std::optional<Effect> next_leader_effect(Time now, Time wall_time);
  std::optional<Effect> next_registration_effect(Time wall_time);
  Effect begin_request(Request request, Effect effect);
  Effect begin_claim(Time now, Time wall_time);
  Effect begin_lease_write(Time now, Time wall_time);

  /// Advances or abandons the attempt, according to the records that have been read.
  void update_phase(Time now);
  void complete_resignation(Time now);
  void fail_attempt(const Failure& failure, Time now);
  void return_to_standby(std::string_view reason, Duration retry_delay, Time now);
  void log_anomalies(const DecodedRecord& record);

  [[nodiscard]] std::optional<Time> get_claim_time() const;
  /// When a leader without a confirmed renewal stops leading.
  [[nodiscard]] Time get_step_down_time() const { return lease_expires_at_ - timing_.margin(); }
  [[nodiscard]] bool is_own_claim_active() const;
  [[nodiscard]] bool is_own_lease_latest() const;
  [[nodiscard]] bool needs_deregistration() const;

  Role role_;
  MemberId member_;
  ElectionTiming timing_;
  core::Logger log_;
  LeaseTracker tracker_;
  RosterManager roster_;
  bool caught_up_ = false;

  bool candidate_ = false;
  bool closed_ = false;
  /// The term that the user has taken and not released. The user may still work under it after it has ended.
  std::optional<Term> taken_term_;
  bool committing_ = false;

  Phase phase_ = Phase::standby;
  Request pending_request_ = Request::none;
  int failure_count_ = 0;
  bool broker_responsive_ = true;
  Time retry_at_{};
  /// After a resignation, the member does not claim before this time, so that the standbys claim first.
  Time yield_until_{};

  /// None if the transactional id is not checked.
  std::optional<TransactionalIdMonitor> id_monitor_;
  IdUsage id_usage_ = IdUsage::available;
  /// A claim before this time needs no check: a member of this topic has used the id recently, or it was available.
  Time id_verified_until_{};

  std::optional<Offset> claim_offset_;
  Time claim_expires_at_{};
  bool has_writer_ = false;
  FencingToken token_;
  /// Of the last lease that another process wrote with this member id, so that it is logged once.
  FencingToken duplicate_member_token_;
  /// Set once the first lease of the leadership has been read back.
  std::optional<Term> term_;
  /// When the latest lease was sent. No standby received it earlier, so none expires it before `lease_expires_at_`.
  std::optional<Time> lease_sent_at_;
  Time renew_at_{};
  Time lease_expires_at_{};
};

}  // namespace layby::election
