#include "election/transactional_id_monitor.hpp"

#include <algorithm>

namespace layby::election {
namespace {

/// True if a member of the tracker's coordination topic began `transaction`.
bool is_member_transaction(const broker::Transaction& transaction, const LeaseTracker& tracker) {
  const FencingToken token = tracker.last_token();
  if (transaction.epoch == broker::Epoch{token.producer_id(), token.producer_epoch()}) return true;
  if (tracker.cleared_at()) return *tracker.cleared_at() >= transaction.start_time - std::chrono::seconds{1};
  // A client that writes no term may get a new epoch with each commit.
  const RoleState& state = tracker.state();
  return state.lease && !state.term && state.lease->deadline >= transaction.start_time;
}

}  // namespace

IdUsage TransactionalIdMonitor::add_sample(const std::optional<broker::Transaction>& latest,
                                           const LeaseTracker& tracker, Time now, Time wall_time) {
  const bool is_foreign = latest && !is_member_transaction(*latest, tracker);
  if (is_foreign && !foreign_transaction_) {
    idle_at_ = now + std::min(latest->start_time + max_clock_skew_ + lease_ - wall_time, lease_);
  } else if (is_foreign && latest->start_time != foreign_transaction_->start_time) {
    idle_at_ = now + lease_;
    // A member's first transaction is its lease, which is readable before its second begins. A new epoch can be the
    // first transaction of another member, so it takes one more.
    conflicting_ = ++change_count_ > 1 || latest->epoch == foreign_transaction_->epoch;
  }
  if (is_foreign && now < idle_at_) {
    foreign_transaction_ = latest;
    return conflicting_ ? IdUsage::conflicting : IdUsage::undetermined;
  }
  foreign_transaction_.reset();
  change_count_ = 0;
  conflicting_ = false;
  return IdUsage::available;
}

}  // namespace layby::election
