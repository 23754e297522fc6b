#include "subscription/node/status_monitor.hpp"

#include <chrono>
#include <stop_token>

#include "core/auto_reset_event.hpp"

namespace layby::subscription {

StatusMonitor::StatusMonitor(const SubscriptionContext& context, Membership& membership, LocalFailureTracker& failures)
    : mismatch_(context),
      unowned_(context),
      thread_([this, &context, &membership, &failures](const std::stop_token& stop) {
        context.run_with_retry("refresh its status", stop, [&] {
          if (!core::sleep_for(std::chrono::seconds{1}, stop)) return;
          failures.check_recovery();
          mismatch_.compare_topics(membership.get_nodes_by_topics());
          unowned_.report_shards(membership.find_unassignable_shards(), stop);
        });
      }) {}

}  // namespace layby::subscription
