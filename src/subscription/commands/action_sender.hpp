#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>

#include "broker/backend.hpp"
#include "core/mutex.hpp"
#include "layby/ledger.hpp"
#include "subscription/commands/action_result_reader.hpp"

namespace layby::subscription {

/// Sends ledger commands for in-process code, and reads their answers from the ledger, so it does not matter which
/// node owns the shard. Thread-safe.
class ActionSender {
 public:
  explicit ActionSender(broker::Backend& backend) : backend_(backend) {}

  /// Returns one of the shards' answers, one that is not `done` if there is any. Throws Error after `timeout`. A repeat
  /// of one of the last 1,000 actions returns the first answer, or resumes the wait for it.
  Answer send_action(const Action& action, Duration timeout);

 private:
  struct SentAction {
    Action action;
    core::Mutex mutex;
    bool stored LAYBY_GUARDED_BY(mutex) = false;
    /// For each shard that has not answered, the end of its ledger before the command was stored.
    std::map<Partition, Offset> unanswered LAYBY_GUARDED_BY(mutex);
    std::optional<Answer> answer LAYBY_GUARDED_BY(mutex);
  };

  std::shared_ptr<SentAction> find_or_add_action(const Action& action);
  void store_command(SentAction& sent, ActionResultReader::Waiter& waiter) LAYBY_REQUIRES(sent.mutex);
  static void wait_for_answers(SentAction& sent, ActionResultReader::Waiter& waiter, Duration timeout)
      LAYBY_REQUIRES(sent.mutex);

  broker::Backend& backend_;
  ActionResultReader result_reader_{backend_};
  core::Mutex mutex_;
  std::deque<std::shared_ptr<SentAction>> recent_actions_ LAYBY_GUARDED_BY(mutex_);
};

}  // namespace layby::subscription
