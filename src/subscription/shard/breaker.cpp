#include "subscription/shard/breaker.hpp"

#include <cstddef>
#include <format>
#include <utility>

#include "core/text.hpp"

namespace layby::subscription {
namespace {

using namespace std::chrono_literals;

// Keys that were read before a recovery may be the rest of a run of bad records, so a relapse takes more of them.
constexpr int relapse_factor = 10;
// On a quiet topic `outage_after` keys may never come, so fewer suffice once `unavailable` has lasted.
constexpr int sustained_outage_key_count = 5;
constexpr Duration sustained_outage_duration = 2s;
constexpr std::size_t max_hint_bytes = 500;

}  // namespace

Breaker::Breaker(const Subscription& options, std::shared_ptr<HandlerHistory> history)
    : outage_after_(options.outage_after),
      pause_after_rejects_(options.pause_after_rejects),
      history_(std::move(history)) {}

void Breaker::follow_history(Time now) {
  if ((state_ == State::failing && history_->get_position().answer_count != answer_count_at_open_) ||
      (state_ == State::rejecting && !history_->is_intake_paused())) {
    close(now);
  }
  if (state_ == State::closed && history_->is_intake_paused()) open(State::rejecting);
}

void Breaker::record_recovery(Time now) {
  if (is_open()) return close(now);
  if (!ramp_) return;
  ramp_->credits += 2;
  if (now - ramp_->started_at >= Ramp::duration) ramp_.reset();
}

void Breaker::record_failure(const Verdict& verdict, const Reason& reason, const FailedCall& call, Time now) {
  if (verdict.kind == Verdict::Kind::reject) {
    history_->record_answer(call.start);
    if (state_ != State::rejecting) record_recovery(now);
    if (!call.parked) count_reject(verdict, reason, call, now);
    return follow_history(now);
  }

  history_->record_failure();
  if (ramp_) ++ramp_->credits;
  if (verdict.kind == Verdict::Kind::unreachable) {
    if (verdict.interrupted || !call.others_answered) open(State::unreachable);
  } else {
    if (call.adds_failing_key) history_->add_failing_key(!call.predates_recovery, now);
    if (has_too_many_failures(verdict, now)) {
      open(State::failing);
    } else if (state_ == State::unreachable) {
      close(now);
    }
  }
  if (state_ == State::unreachable || state_ == State::failing) outage_reason_ = reason;
}

bool Breaker::has_too_many_failures(const Verdict& verdict, Time now) const {
  const HandlerHistory::FailingKeys keys = history_->get_failing_keys();
  if (outage_after_ == 0 || keys.count == 0) return false;
  if (keys.outage_count >= outage_after_ || keys.count / relapse_factor >= outage_after_) return true;
  const bool has_enough_keys = keys.count >= sustained_outage_key_count || history_->get_position().answer_count == 0;
  return verdict.kind == Verdict::Kind::unavailable && verdict.wait <= 0ms && has_enough_keys &&
         now - keys.first_failed_at >= sustained_outage_duration;
}

void Breaker::count_reject(const Verdict& verdict, const Reason& reason, const FailedCall& call, Time now) {
  if (!history_->is_counting_rejects()) return;
  std::string description = std::format("The last was rejected with: {}. Likely cause: {}. ", reason.get_cause_text(),
                                        verdict.hint.empty() ? "the handler expects another topic or data format"
                                                             : core::truncate_utf8(verdict.hint, max_hint_bytes));
  history_->count_rejected_records({call.key_hash, call.record_count, std::move(description)}, pause_after_rejects_,
                                   now);
}

void Breaker::record_held_record(std::uint64_t key_hash, Time now) {
  if (history_->is_counting_rejects()) history_->count_rejected_records({key_hash}, pause_after_rejects_, now);
}

void Breaker::resume(Time now) {
  if (history_->is_intake_paused()) history_->stop_counting_rejects();
  history_->clear_failing_keys();
  if (is_open()) close(now);
}

void Breaker::open(State state) {
  if (!is_open()) ++open_count_;
  state_ = state;
  answer_count_at_open_ = history_->get_position().answer_count;
  ramp_.reset();
}

void Breaker::close(Time now) {
  state_ = State::closed;
  outage_reason_.reset();
  ramp_ = Ramp{now};
}

void Breaker::clear_reason() {
  if (outage_reason_) outage_reason_ = make_reason(retry("the handler failed"));
}

}  // namespace layby::subscription
