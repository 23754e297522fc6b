#include "subscription/dispatch/call_counters.hpp"

namespace layby::subscription {

SubscriptionCounters CallCounters::get_totals() const {
  const core::Lock lock{mutex_};
  SubscriptionCounters totals = totals_;
  totals.ok = success_count_;
  return totals;
}

void CallCounters::update_totals(const std::function<void(SubscriptionCounters&)>& update) {
  const core::Lock lock{mutex_};
  update(totals_);
}

void CallCounters::add_failure(Verdict::Kind kind) {
  const core::Lock lock{mutex_};
  if (kind == Verdict::Kind::retry) ++totals_.retry;
  if (kind == Verdict::Kind::reject) ++totals_.reject;
  if (kind == Verdict::Kind::unavailable) ++totals_.unavailable;
  if (kind == Verdict::Kind::unreachable) ++totals_.unreachable;
}

void CallCounters::end_sample(SteadyTime started_at) {
  const auto elapsed = std::chrono::steady_clock::now() - started_at;
  const core::Lock lock{mutex_};
  totals_.call_times.add(elapsed);
}

}  // namespace layby::subscription
