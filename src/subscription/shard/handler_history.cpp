#include "subscription/shard/handler_history.hpp"

#include <format>
#include <utility>

namespace layby::subscription {

void HandlerHistory::add_failing_key(bool counts_towards_outage, Time now) {
  const core::Lock lock{mutex_};
  if (failing_keys_.count++ == 0) failing_keys_.first_failed_at = now;
  if (counts_towards_outage) ++failing_keys_.outage_count;
  has_failing_keys_ = true;
}

HandlerHistory::FailingKeys HandlerHistory::get_failing_keys() const {
  const core::Lock lock{mutex_};
  return failing_keys_;
}

void HandlerHistory::clear_failing_keys() {
  const core::Lock lock{mutex_};
  failing_keys_ = {};
  has_failing_keys_ = false;
}

void HandlerHistory::count_rejected_records(RejectedRecords records, int pause_after_rejects, Time now) {
  const core::Lock lock{mutex_};
  if (pause_after_rejects == 0 || !counting_rejects_ || reject_pause_) return;
  rejected_record_count_ += records.count;
  if (!records.description.empty()) last_reject_description_ = std::move(records.description);
  if (!first_rejected_key_hash_) first_rejected_key_hash_ = records.key_hash;
  if (first_rejected_key_hash_ != records.key_hash) has_several_rejected_keys_ = true;
  // One key's backlog is no evidence about the handler.
  if (std::cmp_less(rejected_record_count_, pause_after_rejects) ||
      (!has_several_rejected_keys_ && pause_after_rejects > 1)) {
    return;
  }

  reject_pause_ = {
      std::format("intake is paused: since this node started, the handler has accepted no record, and {} were rejected "
                  "or are held behind a rejected one. {}Intake continues once a probe or a retry succeeds; `layby "
                  "resume` parks the rest instead",
                  rejected_record_count_, last_reject_description_),
      now};
  intake_paused_ = true;
}

void HandlerHistory::stop_counting_rejects() {
  const core::Lock lock{mutex_};
  counting_rejects_ = intake_paused_ = false;
  reject_pause_.reset();
}

std::optional<HandlerHistory::RejectPause> HandlerHistory::find_reject_pause() const {
  const core::Lock lock{mutex_};
  return reject_pause_;
}

}  // namespace layby::subscription
