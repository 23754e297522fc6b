#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ops/alerts/options.hpp"
#include "ops/causes/visibility.hpp"
#include "ops/model/state_reader.hpp"

namespace layby::ops {

/// Decides which alerts to send and when. It does no I/O and is not thread-safe. A successor continues from its state.
class AlertPlanner {
 public:
  struct PlannerInput {
    /// In the order of their ids.
    std::span<const Shard> shards;
    std::function<bool(const SubscriptionId&)> has_parked_keys;
    std::function<std::string()> make_message_id;
  };

  AlertPlanner(AlertRules rules, AlertState state, Time now, Visibility visibility = Visibility::causes);

  /// Records the alerts that `changes` cause for keys. `state_reader` does not include `changes` yet.
  void observe_changes(std::span<const Change> changes, const StateReader& state_reader);

  /// Creates the next message, if one is due and none is outgoing.
  void tick(const PlannerInput& input, Time now);

  /// Call it when the outgoing message is delivered or abandoned.
  void clear_outgoing_message() { state_.outgoing.reset(); }

  [[nodiscard]] const AlertState& get_state() const { return state_; }

 private:
  /// Consecutive ticks at which an alert was due.
  struct Batch {
    Time started_at;
    Time changed_at;
    std::vector<Alert> due;
  };

  [[nodiscard]] bool is_enabled(Alert::Kind kind) const { return rules_.kinds.empty() || rules_.kinds.contains(kind); }
  [[nodiscard]] bool is_interval_over(const Alert& alert, Time now) const;
  void record_entry_alert(Alert::Kind kind, const Entry& entry);
  std::vector<Alert> collect_pending_alerts(const PlannerInput& input);
  bool is_batch_complete(std::vector<Alert> due, Time now);
  void record_sent_alert(const Alert& alert, Time now);

  AlertRules rules_;
  AlertState state_;
  Visibility visibility_;
  std::optional<Batch> batch_;
};

}  // namespace layby::ops
