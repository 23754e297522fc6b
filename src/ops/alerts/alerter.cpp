#include "ops/alerts/alerter.hpp"

#include <map>

#include "core/ids.hpp"
#include "ops/alerts/body.hpp"

namespace layby::ops {

Alerter::Alerter(const Context& context)
    : context_(context),
      committed_state_(context.view.get_alert_state()),
      planner_(context.alerts->options.rules, committed_state_, context.clock.now(), context.public_visibility),
      webhook_(context.alerts->options.webhook, context.alerts->options.secrets, context.alerts->counts,
               context.logger) {}

// A commit that fails ends the leadership, and this object with it.
std::optional<Change> Alerter::observe_changes(std::span<const Change> changes) {
  planner_.observe_changes(changes, context_.view);
  if (planner_.get_state() == committed_state_) return std::nullopt;
  committed_state_ = planner_.get_state();
  return Change{Event::alerted, context_.clock.now(), committed_state_};
}

void Alerter::tick() {
  const Time now = context_.clock.now();
  if (const auto& message = committed_state_.outgoing) {
    const auto body = [&] {
      return format_alert_body(*message, context_.alerts->context, context_.alerts->console_url);
    };
    if (!webhook_.poll_delivery(*message, body, now)) return;
    planner_.clear_outgoing_message();
  }
  if (now < next_plan_time_) return;
  next_plan_time_ = now + std::chrono::seconds{1};
  const std::vector<Shard> shards = context_.view.get_shard_table().list_shards();
  std::optional<std::map<SubscriptionId, EntryStats>> stats_by_subscription;
  const auto has_parked_keys = [&](const SubscriptionId& id) {
    if (!stats_by_subscription) stats_by_subscription = context_.view.get_entry_table().count_by_subscription();
    return stats_by_subscription->contains(id);
  };
  planner_.tick({.shards = shards,
                 .has_parked_keys = has_parked_keys,
                 .make_message_id = [] { return "msg_" + core::generate_uuid(); }},
                now);
}

}  // namespace layby::ops
