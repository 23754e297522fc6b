#include "election/state_machine.hpp"

#include <algorithm>
#include <utility>

#include "core/backoff.hpp"
#include "election/errors.hpp"
#include "election/numbers.hpp"

namespace layby::election {
namespace {

constexpr Duration initial_backoff{50};
constexpr std::size_t large_commit_bytes = 1'000'000;

}  // namespace

ElectionStateMachine::ElectionStateMachine(Role role, MemberId member, ElectionTiming timing,
                                           bool check_transactional_id, core::Logger log)
    : role_(std::move(role)),
      member_(std::move(member)),
      timing_(timing),
      log_(std::move(log)),
      tracker_(timing.lease),
      roster_(role_, member_, timing.member_expiry()) {
  if (check_transactional_id) id_monitor_.emplace(timing.lease);
}

void ElectionStateMachine::check_deadlines(Time now) {
  const bool has_lease = phase_ == Phase::leading || (phase_ == Phase::confirming_lease && lease_sent_at_);
  const bool has_claim = !has_lease && phase_ != Phase::standby && phase_ != Phase::resigning;
  if (has_lease && now >= get_step_down_time()) {
    fail_attempt({.reason = "the lease expired before the broker confirmed its write"}, now);
  } else if (has_claim && now >= claim_expires_at_) {
    fail_attempt({.reason = "the claim expired before an epoch was acquired"}, now);
  }
}

std::optional<Time> ElectionStateMachine::get_next_deadline(Time now) const {
  std::optional<Time> earliest;
  const auto add_deadline = [&](Time time) {
    if (time > now && (!earliest || time < *earliest)) earliest = time;
  };
  add_deadline(tracker_.lease_expires_at());
  add_deadline(retry_at_);
  if (phase_ == Phase::standby) {
    add_deadline(get_claim_time().value_or(now));
  } else {
    for (const Time time : {claim_expires_at_, renew_at_, get_step_down_time()}) add_deadline(time);
  }
  return earliest;
}

void ElectionStateMachine::apply_record(const DecodedRecord& record, Time now) {
  tracker_.apply_record(record, now);
  if (caught_up_ && !record.key.member) id_verified_until_ = tracker_.lease_expires_at() + timing_.lease;
  log_anomalies(record);
  update_phase(now);
}

void ElectionStateMachine::log_anomalies(const DecodedRecord& record) {
  if (const auto* undecodable = std::get_if<DecodedRecord::Undecodable>(&record.value)) {
    log_.warning("role {}: the record at offset {} does not decode: {}", role_.str(), record.offset,
                 undecodable->reason);
  }
  const auto* leased = std::get_if<DecodedRecord::Leased>(&record.value);
  if (leased == nullptr || !caught_up_ || leased->lease.member != member_ || leased->lease.token == token_) return;
  if (std::exchange(duplicate_member_token_, leased->lease.token) != leased->lease.token) {
    log_.warning("role {}: standing by: another process leads with the same member id, {}; member ids must be unique",
                 role_.str(), member_.str());
  }
}

void ElectionStateMachine::advance_position(Offset position, Time now) {
  caught_up_ = true;
  tracker_.advance_position(position);
  update_phase(now);
}

void ElectionStateMachine::reset_log(Time now) {
  if (phase_ != Phase::standby) return_to_standby("the coordination topic must be read again from its start", {}, now);
  tracker_ = LeaseTracker{timing_.lease};
  caught_up_ = false;
  claim_offset_.reset();
  roster_.reset_offsets();
}

void ElectionStateMachine::update_phase(Time now) {
  if (phase_ == Phase::claiming && claim_offset_ && tracker_.position() > *claim_offset_) {
    phase_ = is_own_claim_active() ? Phase::acquiring_epoch : Phase::standby;
  }
  if (phase_ == Phase::confirming_lease && !term_ && is_own_lease_latest()) term_ = tracker_.state().term;

  const bool won_claim =
      phase_ == Phase::acquiring_epoch || phase_ == Phase::confirming_lease || phase_ == Phase::leading;
  if (won_claim && !(term_ ? is_own_lease_latest() : is_own_claim_active())) {
    lease_expires_at_ = now;
    return_to_standby("another member has taken over", {}, now);
  } else if (phase_ == Phase::confirming_lease && term_ && pending_request_ == Request::none) {
    phase_ = Phase::leading;
    log_.info("role {}: leading as {} in term {}", role_.str(), member_.str(), term_->value);
  }
}

std::optional<Effect> ElectionStateMachine::next_effect(Time now, Time wall_time) {
  if (pending_request_ != Request::none) return std::nullopt;
  if (phase_ == Phase::leading && !candidate_ && !taken_term_) phase_ = Phase::resigning;

  switch (phase_) {
    case Phase::standby:
      return next_standby_effect(now, wall_time);
    case Phase::acquiring_epoch:
      return begin_request(Request::epoch, AcquireEpoch{claim_expires_at_ - now});
    case Phase::confirming_lease:
      if (lease_sent_at_) break;
      lease_expires_at_ = now + timing_.lease;
      return begin_lease_write(now, wall_time);
    case Phase::leading:
      return next_leader_effect(now, wall_time);
    case Phase::resigning:
      if (committing_) break;
      return begin_request(Request::resignation, WriteLease{make_tombstone({role_})});
    case Phase::claiming:
      break;
  }
  return std::nullopt;
}

std::optional<Effect> ElectionStateMachine::next_standby_effect(Time now, Time wall_time) {
  if (has_writer_) {
    if (committing_) return std::nullopt;
    has_writer_ = false;
    return ReleaseWriter{};
  }
  if (needs_deregistration() && (closed_ || now >= retry_at_)) {
    return begin_request(Request::deregistration, AppendRecords{{make_tombstone({role_, member_})}});
  }
  if (now < retry_at_) return std::nullopt;
  if (const auto claim_time = get_claim_time(); claim_time && now >= *claim_time) {
    if (id_monitor_ && now >= id_verified_until_) return begin_request(Request::id_check, DescribeTransaction{});
    return begin_claim(now, wall_time);
  }
  return candidate_ ? next_registration_effect(wall_time) : std::nullopt;
}

std::optional<Effect> ElectionStateMachine::next_leader_effect(Time now, Time wall_time) {
  if (now >= renew_at_) return committing_ ? std::nullopt : std::optional{begin_lease_write(now, wall_time)};
  if (now < retry_at_) return std::nullopt;
  if (auto effect = next_registration_effect(wall_time)) return effect;
  auto tombstones = roster_.collect_removals(tracker_, now);
  if (tombstones.empty()) return std::nullopt;
  return begin_request(Request::removals, AppendRecords{std::move(tombstones)});
}

std::optional<Effect> ElectionStateMachine::next_registration_effect(Time wall_time) {
  // A registration also releases an unused claim.
  if (!caught_up_ || (!roster_.needs_registration(tracker_) && !is_own_claim_active())) return std::nullopt;
  return begin_request(Request::registration, AppendRecords{{make_registration_record(role_, member_, wall_time)}});
}

Effect ElectionStateMachine::begin_request(Request request, Effect effect) {
  pending_request_ = request;
  return effect;
}

Effect ElectionStateMachine::begin_claim(Time now, Time wall_time) {
  roster_.record_unresponsive_members(tracker_.state());
  phase_ = Phase::claiming;
  claim_offset_.reset();
  term_.reset();
  lease_sent_at_.reset();
  claim_expires_at_ = now + timing_.operation_timeout();
  const Claim claim{tracker_.position(), timing_.operation_timeout()};
  return begin_request(Request::claim, AppendRecords{{make_registration_record(role_, member_, wall_time, claim)}});
}

Effect ElectionStateMachine::begin_lease_write(Time now, Time wall_time) {
  lease_sent_at_ = now;
  renew_at_ = now + timing_.renew_interval();
  const Lease lease{member_, token_, wall_time, wall_time + timing_.lease};
  return begin_request(Request::lease, WriteLease{make_lease_record(role_, lease, term_)});
}

void ElectionStateMachine::on_stored(Offset offset, Time now) {
  const Request request = std::exchange(pending_request_, Request::none);
  broker_responsive_ = true;
  if (request == Request::registration || request == Request::claim) {
    roster_.on_registered(offset);
    claim_offset_ = request == Request::claim ? std::optional{offset} : std::nullopt;
  } else if (request == Request::deregistration) {
    roster_.on_deregistered();
  } else if (request == Request::removals) {
    roster_.on_removals_stored(offset);
  } else if (request == Request::lease && (phase_ == Phase::leading || phase_ == Phase::resigning)) {
    lease_expires_at_ = *lease_sent_at_ + timing_.lease;
    failure_count_ = 0;
  } else if (request == Request::resignation && phase_ == Phase::resigning) {
    complete_resignation(now);
  }
  update_phase(now);
}

void ElectionStateMachine::complete_resignation(Time now) {
  log_.info("role {}: resigned from term {}", role_.str(), term_->value);
  const bool has_standbys = tracker_.state().roster.size() > 1;
  phase_ = Phase::standby;
  yield_until_ =
      now + std::max(has_standbys ? timing_.stagger() : Duration{}, ElectionTiming::claim_delay(3) + initial_backoff);
  roster_.invalidate_registration();
  lease_expires_at_ = now;
  failure_count_ = 0;
}

void ElectionStateMachine::on_epoch_acquired(FencingToken token) {
  pending_request_ = Request::none;
  has_writer_ = true;
  if (phase_ != Phase::acquiring_epoch) return;
  token_ = token;
  phase_ = Phase::confirming_lease;
}

void ElectionStateMachine::on_transaction_described(const std::optional<broker::Transaction>& latest, Time now,
                                                    Time wall_time) {
  pending_request_ = Request::none;
  const IdUsage previous_usage = std::exchange(id_usage_, id_monitor_->add_sample(latest, tracker_, now, wall_time));
  if (id_usage_ == IdUsage::available) {
    id_verified_until_ = now + timing_.lease;
  } else if (id_usage_ == IdUsage::undetermined) {
    retry_at_ = now + std::min(timing_.lease / 20, Duration{500});
  } else {
    retry_at_ = now + timing_.renew_interval();
    if (previous_usage != id_usage_) log_.error("role {}: standing by: {}", role_.str(), format_id_conflict(role_));
  }
}

void ElectionStateMachine::on_failure(const Failure& failure, Time now) {
  const Request request = std::exchange(pending_request_, Request::none);
  const bool is_own_registration = request == Request::registration || request == Request::deregistration;
  if (is_own_registration || request == Request::claim) roster_.invalidate_registration();

  if (is_own_registration || request == Request::removals) {
    log_.warning("role {}: could not update the roster: {}", role_.str(), failure.reason);
    broker_responsive_ = false;
    retry_at_ = now + core::compute_backoff(initial_backoff, timing_.lease, failure_count_++);
  } else if (phase_ == Phase::resigning && (failure.fenced || !is_own_lease_latest())) {
    // A standby that has read the tombstone can acquire an epoch before the tombstone's commit ends.
    complete_resignation(now);
  } else if (phase_ != Phase::standby) {
    fail_attempt(failure, now);
  }
}

void ElectionStateMachine::fail_attempt(const Failure& failure, Time now) {
  broker_responsive_ = failure.fenced || failure.refused;
  Duration retry_delay = core::compute_backoff(initial_backoff, timing_.lease, failure_count_++);
  if (failure.fenced) {
    lease_expires_at_ = now;
    // The producer that fenced this member needs time to write its lease, and may not be a member of this topic.
    retry_delay = std::max(retry_delay, timing_.stagger());
    id_verified_until_ = {};
    if (id_monitor_) id_monitor_->tolerate_clock_skew();
  }
  return_to_standby(failure.reason, retry_delay, now);
}

void ElectionStateMachine::return_to_standby(std::string_view reason, Duration retry_delay, Time now) {
  if (phase_ == Phase::leading || phase_ == Phase::resigning) {
    log_.warning("role {}: term {} is over: {}", role_.str(), term_->value, reason);
  } else {
    log_.warning("role {}: could not take the role: {}", role_.str(), reason);
  }
  phase_ = Phase::standby;
  retry_at_ = now + retry_delay;
}

void ElectionStateMachine::set_candidate(bool candidate) {
  if (closed_ || std::exchange(candidate_, candidate) == candidate) return;
  yield_until_ = {};
  if (!candidate && (phase_ == Phase::claiming || phase_ == Phase::acquiring_epoch)) phase_ = Phase::standby;
}

bool ElectionStateMachine::release_ended_term() {
  return phase_ != Phase::leading && std::exchange(taken_term_, std::nullopt).has_value();
}

std::optional<Term> ElectionStateMachine::take_term() {
  if (phase_ != Phase::leading || taken_term_ || !candidate_) return std::nullopt;
  return taken_term_ = term_;
}

void ElectionStateMachine::resign(Term term) {
  if (taken_term_ == term) taken_term_.reset();
  if (is_leading(term)) phase_ = Phase::resigning;
}

void ElectionStateMachine::close() {
  set_candidate(false);
  closed_ = true;
  if (taken_term_) resign(*taken_term_);
}

void ElectionStateMachine::prepare_commit(std::size_t size_bytes, Time now) {
  // No renewal is possible during a commit, so a large one starts after a renewal.
  if (phase_ == Phase::leading && size_bytes >= large_commit_bytes && now - *lease_sent_at_ > timing_.margin()) {
    renew_at_ = std::min(renew_at_, now);
  }
}

bool ElectionStateMachine::try_begin_commit(Time now) {
  if (phase_ != Phase::leading || committing_ || pending_request_ == Request::lease || now >= renew_at_) return false;
  committing_ = true;
  return true;
}

void ElectionStateMachine::end_commit(const std::optional<Failure>& failure, Time now) {
  committing_ = false;
  if (failure && phase_ != Phase::standby) fail_attempt(*failure, now);
}

bool ElectionStateMachine::is_finished() const {
  return closed_ && phase_ == Phase::standby && pending_request_ == Request::none && !has_writer_ &&
         !needs_deregistration();
}

std::optional<MemberId> ElectionStateMachine::find_holder(Time now) const {
  return caught_up_ ? tracker_.find_holder(now) : std::nullopt;
}

Duration ElectionStateMachine::get_remaining_lease(Term term, Time now) const {
  return term_ == term ? subtract_saturating(lease_expires_at_, now) : Duration{};
}

std::optional<Time> ElectionStateMachine::get_claim_time() const {
  if (!candidate_ || !caught_up_ || taken_term_) return std::nullopt;
  // No other member can lead under this member's lease, so there is no need to wait for its expiry.
  if (is_own_lease_latest()) return yield_until_;
  return std::max(yield_until_,
                  tracker_.get_vacancy_time() + ElectionTiming::claim_delay(tracker_.count_members_ahead(member_)));
}

bool ElectionStateMachine::is_own_claim_active() const {
  return tracker_.active_claim() && tracker_.active_claim()->offset == claim_offset_;
}

bool ElectionStateMachine::is_own_lease_latest() const {
  const auto& lease = tracker_.state().lease;
  return lease && lease->token == token_ && lease->member == member_ && !tracker_.active_claim();
}

bool ElectionStateMachine::needs_deregistration() const {
  // A closed campaign does not wait for an unresponsive broker.
  return !candidate_ && roster_.may_be_registered() && (broker_responsive_ || !closed_);
}

}  // namespace layby::election
