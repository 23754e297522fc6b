#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "ops/leader/aggregate/job_aggregate.hpp"
#include "ops/leader/route.hpp"

namespace layby::ops {

/// Decides the changes to actions in one batch, and the commands that they send. It owns the actions that the batch has
/// changed. See Aggregate for its lifetime and thread.
class ActionAggregate {
 public:
  ActionAggregate(const StateReader& state, WriteBatch& batch, ShardAggregate& shards, EntryAggregate& entries,
                  JobAggregate& jobs, Time now)
      : state_(state), batch_(batch), shards_(shards), entries_(entries), jobs_(jobs), now_(now) {}

  [[nodiscard]] std::optional<ActionRecord> find(const std::string& id) const;

  void handle(const Request& request, const Route& route);
  void handle(const Answer& answer);

  /// Sends the job's action on `version`, the entry at `index` of its set. Returns false if it is refused at once.
  bool send_job_action(const Job& job, std::uint64_t index, const EntryVersion& version, const Router& router);
  /// Sends the shard a command that has no effect and is not logged. Its answer goes to `probe_answers`, and proves
  /// that the shard has read all earlier commands. Returns the probe's id, or nothing if it cannot be sent.
  std::optional<std::string> send_probe(const SubscriptionId& subscription, Partition shard, const Router& router);

  /// Removes the entry's key and reasons from an action. Its kind, operator, time and result remain.
  void erase(const std::string& id);
  /// These delete the corresponding messages from the context's command topic.
  void retract_request(const std::string& id);
  void retract_answer(const Answer& answer);

  void store(Event event, ActionRecord action);

 private:
  /// Sends or refuses `action`, whose entry is `entry`. Returns whether it awaits an answer.
  bool dispatch(ActionRecord action, const std::optional<Entry>& entry, const Route& route);
  void refuse(ActionRecord action, const std::optional<Entry>& entry, std::string reason);
  /// For an erasure in which no shard takes part.
  void accept_local_erasure(ActionRecord action);
  void store_without_key(Event event, ActionRecord action);

  const StateReader& state_;
  WriteBatch& batch_;
  ShardAggregate& shards_;
  EntryAggregate& entries_;
  JobAggregate& jobs_;
  Time now_;
  std::map<std::string, ActionRecord> changed_actions_;
};

}  // namespace layby::ops
