#include "ops/alerts/planner.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "core/key_text.hpp"
#include "core/text.hpp"

namespace layby::ops {
namespace {

using namespace std::chrono_literals;

// A message is delayed until no alert has changed for `quiet_period`, so that it covers a whole burst.
constexpr Duration quiet_period = 2s;
constexpr Duration max_batch_delay = 10s;

// These keep the state within one record of the log. What does not fit a message goes in the next.
constexpr std::size_t max_alerts = 100;
constexpr std::size_t max_reason_bytes = 300;

/// Truncates before and after escaping, which lengthens the text.
std::string make_excerpt(std::string_view bytes, std::size_t max_bytes) {
  return core::truncate_utf8(core::escape_control_chars(bytes.substr(0, max_bytes + 4)), max_bytes);
}

bool is_about_keys(Alert::Kind kind) {
  return kind == Alert::Kind::parked || kind == Alert::Kind::rejected || kind == Alert::Kind::exhausted;
}

/// None for a recovery.
std::optional<Alert::Kind> get_recovery_kind(Alert::Kind kind) {
  if (kind == Alert::Kind::silent) return Alert::Kind::silent_over;
  if (kind == Alert::Kind::problem) return Alert::Kind::problem_over;
  if (kind == Alert::Kind::outage) return Alert::Kind::outage_over;
  return is_about_keys(kind) ? std::optional{Alert::Kind::cleared} : std::nullopt;
}

auto find_item(auto& items, Alert::Kind kind, const SubscriptionId& subscription) {
  return std::ranges::find_if(items,
                              [&](const auto& item) { return item.kind == kind && item.subscription == subscription; });
}

/// `previous` is null for a new parking. An entry that an operator marks unrecoverable raises no alert.
std::optional<Alert::Kind> get_alert_kind(const ParkedView& view, const ParkedView* previous) {
  const bool is_same_failure = previous != nullptr && previous->status == view.status && previous->head == view.head;
  const bool failed_again = previous == nullptr || previous->last_failed_at != view.last_failed_at;
  if (view.status == Status::exhausted && !is_same_failure) return Alert::Kind::exhausted;
  if (view.status == Status::unrecoverable && !is_same_failure && failed_again) return Alert::Kind::rejected;
  return previous == nullptr ? std::optional{Alert::Kind::parked} : std::nullopt;
}

using ShardAlerts = std::map<std::pair<SubscriptionId, Alert::Kind>, Alert>;

/// The alert conditions that hold for `shards`.
ShardAlerts collect_shard_alerts(std::span<const Shard> shards, Visibility visibility) {
  ShardAlerts shard_alerts;
  for (const Shard& shard : shards) {
    const SubscriptionId& id = shard.summary.subscription;
    const auto add_alert = [&](Alert::Kind kind, const std::optional<std::string>& reason) {
      Alert& alert = shard_alerts.try_emplace({id, kind}, Alert{kind, id}).first->second;
      if (alert.count++ == 0 && reason) alert.reason = make_excerpt(*reason, max_reason_bytes);
    };
    if (shard.is_unresponsive)
      add_alert(Alert::Kind::silent,
                shard.stopped_at ? std::optional{"stopped cleanly, and not restarted"} : std::nullopt);
    if (shard.summary.problem) add_alert(Alert::Kind::problem, shard.summary.problem);
    if (shard.summary.outage) add_alert(Alert::Kind::outage, get_visible_outage(shard.summary, visibility));
  }
  return shard_alerts;
}

void redact_entry(std::vector<Alert>& alerts, const Entry& entry, const StateReader& state_reader) {
  for (Alert& alert : alerts) {
    const bool may_quote_entry = alert.kind == Alert::Kind::outage && alert.subscription == entry.view.subscription;
    // An erasure replaces a legacy id, so the alert may have the entry under another.
    const auto stored = alert.entry ? state_reader.find_entry(entry.id) : std::nullopt;
    if (alert.entry == entry.id || (stored && alert.entry == stored->id) || may_quote_entry)
      alert = {alert.kind, alert.subscription, alert.count};
  }
}

}  // namespace

AlertPlanner::AlertPlanner(AlertRules rules, AlertState state, Time now, Visibility visibility)
    : rules_(std::move(rules)), state_(std::move(state)), visibility_(visibility) {
  // The last leader's clock may be ahead.
  for (LastAlert& last_alert : state_.last_alerts) last_alert.at = std::min(last_alert.at, now);
}

void AlertPlanner::observe_changes(std::span<const Change> changes, const StateReader& state_reader) {
  std::map<std::string_view, const Entry*> latest_entries;
  for (const Change& change : changes) {
    const auto* entry = std::get_if<Entry>(&change.state);
    if (entry == nullptr) continue;
    if (change.event == Event::erased) {
      redact_entry(state_.pending_alerts, *entry, state_reader);
      if (state_.outgoing) redact_entry(state_.outgoing->alerts, *entry, state_reader);
    }
    const Entry* previous = std::exchange(latest_entries[entry->id], entry);
    const bool is_new = change.event == Event::parked;
    const Status status = entry->view.status;
    if (!entry->is_open() || (!is_new && status != Status::exhausted && status != Status::unrecoverable)) continue;

    const auto stored = is_new || previous != nullptr ? std::nullopt : state_reader.find_entry(entry->id);
    if (stored) previous = &*stored;
    const auto kind = get_alert_kind(entry->view, is_new || previous == nullptr ? nullptr : &previous->view);
    if (kind && is_enabled(*kind)) record_entry_alert(*kind, *entry);
  }
}

void AlertPlanner::record_entry_alert(Alert::Kind kind, const Entry& entry) {
  const ParkedView& view = entry.view;
  auto alert = find_item(state_.pending_alerts, kind, view.subscription);
  if (alert == state_.pending_alerts.end()) {
    alert = state_.pending_alerts.insert(alert, {kind, view.subscription});
    if (state_.pending_alerts.size() <= max_alerts) {
      alert->entry = entry.id;
      alert->reason = make_excerpt(get_visible_reason(view.reason, view.cause, visibility_), max_reason_bytes);
      if (view.ref.key) alert->key = core::format_key(*view.ref.key);
    }
  }
  ++alert->count;
}

void AlertPlanner::tick(const PlannerInput& input, Time now) {
  if (state_.outgoing) return;
  std::vector<Alert> alerts = collect_pending_alerts(input);
  const auto rate_limited =
      std::ranges::stable_partition(alerts, [&](const Alert& alert) { return is_interval_over(alert, now); });
  if (!is_batch_complete({alerts.begin(), rate_limited.begin()}, now)) return;

  // Rate-limited alerts are included, because the message is sent anyway.
  if (alerts.size() > max_alerts) alerts.resize(max_alerts);
  std::ranges::stable_sort(alerts, {}, &Alert::kind);
  std::erase_if(state_.last_alerts, [&](const LastAlert& last_alert) {
    return !last_alert.awaits_recovery && now - last_alert.at >= rules_.interval;
  });
  for (const Alert& alert : alerts) record_sent_alert(alert, now);
  state_.outgoing = {input.make_message_id(), now, std::move(alerts)};
}

std::vector<Alert> AlertPlanner::collect_pending_alerts(const PlannerInput& input) {
  const ShardAlerts shard_alerts = collect_shard_alerts(input.shards, visibility_);
  std::vector<Alert> alerts;
  for (const auto& [subject, shard_alert] : shard_alerts) {
    const auto last_alert = find_item(state_.last_alerts, shard_alert.kind, shard_alert.subscription);
    if (is_enabled(shard_alert.kind) && (last_alert == state_.last_alerts.end() || !last_alert->awaits_recovery))
      alerts.push_back(shard_alert);
  }
  alerts.append_range(state_.pending_alerts);

  const auto has_shards = [&](const SubscriptionId& subscription) {
    return std::ranges::binary_search(input.shards, subscription, {},
                                      [](const Shard& shard) { return shard.summary.subscription; });
  };
  for (LastAlert& last_alert : state_.last_alerts) {
    // A subscription that was removed from the view has not recovered.
    if (!is_about_keys(last_alert.kind) && !has_shards(last_alert.subscription)) last_alert.awaits_recovery = false;
    const auto recovery = get_recovery_kind(last_alert.kind);
    if (!last_alert.awaits_recovery || !recovery ||
        find_item(alerts, *recovery, last_alert.subscription) != alerts.end())
      continue;
    const bool is_active = is_about_keys(last_alert.kind)
                               ? input.has_parked_keys(last_alert.subscription)
                               : shard_alerts.contains({last_alert.subscription, last_alert.kind});
    if (!is_active) alerts.push_back({*recovery, last_alert.subscription});
  }
  return alerts;
}

bool AlertPlanner::is_interval_over(const Alert& alert, Time now) const {
  const auto last_alert = find_item(state_.last_alerts, alert.kind, alert.subscription);
  return last_alert == state_.last_alerts.end() || now - last_alert->at >= rules_.interval;
}

bool AlertPlanner::is_batch_complete(std::vector<Alert> due, Time now) {
  if (due.empty()) {
    batch_.reset();
    return false;
  }
  if (!batch_ || batch_->due != due) batch_ = {batch_ ? batch_->started_at : now, now, std::move(due)};
  if (now - batch_->changed_at < quiet_period && now - batch_->started_at < max_batch_delay) return false;
  batch_.reset();
  return true;
}

void AlertPlanner::record_sent_alert(const Alert& alert, Time now) {
  if (const auto pending = find_item(state_.pending_alerts, alert.kind, alert.subscription);
      pending != state_.pending_alerts.end()) {
    state_.pending_alerts.erase(pending);
  }
  std::erase_if(state_.last_alerts, [&](const LastAlert& last_alert) {
    return last_alert.kind == alert.kind && last_alert.subscription == alert.subscription;
  });
  for (LastAlert& last_alert : state_.last_alerts) {
    if (last_alert.subscription == alert.subscription && get_recovery_kind(last_alert.kind) == alert.kind)
      last_alert.awaits_recovery = false;
  }
  state_.last_alerts.push_back({alert.kind, alert.subscription, now, get_recovery_kind(alert.kind).has_value()});
}

}  // namespace layby::ops
