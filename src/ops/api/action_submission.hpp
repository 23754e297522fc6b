#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "ops/context.hpp"

namespace layby::ops {

/// An action as the client requested it.
struct ActionRequest {
  std::string id{};
  Action::Kind kind = Action::Kind::retry;
  /// Set for an action on an entry. Otherwise the target is `subscription`.
  std::optional<EntryVersion> entry_version{};
  SubscriptionId subscription{};
  std::optional<RetrySpec> retry_spec{};
  std::string by{};
  std::string note{};
  std::optional<Parcel> parcel{};
  std::optional<Erasure> erasure{};
  std::optional<Previewed> previewed{};
};

/// The progress of an action.
struct ActionStatus {
  ActionRecord action{};
  /// Its entry as it is now.
  std::optional<Entry> entry{};
  /// It is in the log, where it stays if every replica stops.
  bool decided = false;
  /// It is answered, and this replica's view shows its effect.
  bool settled = false;
};

/// Throws ConfigError if `action_request` is not valid for `entry`.
void validate_action_request(const ActionRequest& action_request, const Entry& entry);

/// None if the action is not in the view.
std::optional<ActionStatus> get_action_status(const View& view, const std::string& action);

/// Submits actions, and tracks their progress in this replica's view. For one thread at a time.
class ActionSubmission {
 public:
  /// Sends the actions that the view lacks to the leader. Throws BrokerError, or ConfigError or HttpError before
  /// anything is sent.
  ActionSubmission(const Context& context, std::vector<ActionRequest> action_requests, const std::stop_token& stop);

  /// Reads the view again, and returns true once all actions are settled.
  bool refresh();

  /// In the order of the requests.
  [[nodiscard]] const std::vector<ActionStatus>& get_progress() const { return progress_; }

 private:
  const View& view_;
  std::vector<ActionRequest> action_requests_;
  std::vector<ActionStatus> progress_;
};

}  // namespace layby::ops
