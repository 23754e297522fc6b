#include "subscription/commands/action_sender.hpp"

#include <algorithm>
#include <format>

#include "core/time.hpp"
#include "ledger/messages.hpp"
#include "ledger/topics.hpp"

namespace layby::subscription {

Answer ActionSender::send_action(const Action& action, Duration timeout) {
  ledger::validate(action);
  const auto sent = find_or_add_action(action);
  const core::Lock lock{sent->mutex};
  ActionResultReader::Waiter waiter{result_reader_, ledger::Topics{backend_.get_names(), action.subscription}.ledger(),
                                    action.id};
  for (const auto& [shard, from] : sent->unanswered) waiter.expect_answer(shard, from);
  if (!sent->stored) store_command(*sent, waiter);
  wait_for_answers(*sent, waiter, timeout);
  if (sent->unanswered.empty()) return *sent->answer;
  throw Error(std::format(
      "shard {} of {} has not answered the action {} within {}; it is stored, and takes effect once a node runs that "
      "shard",
      sent->unanswered.begin()->first, action.subscription.text(), action.id, core::format_duration(timeout)));
}

std::shared_ptr<ActionSender::SentAction> ActionSender::find_or_add_action(const Action& action) {
  constexpr std::size_t max_action_count = 1000;
  const core::Lock lock{mutex_};
  const auto existing =
      std::ranges::find_if(recent_actions_, [&](const auto& sent) { return sent->action.id == action.id; });
  if (existing != recent_actions_.end()) {
    if ((*existing)->action != action)
      throw ConfigError(std::format("another action had the id {}: use a new one", action.id));
    return *existing;
  }
  if (recent_actions_.size() == max_action_count) recent_actions_.pop_front();
  recent_actions_.emplace_back(std::make_shared<SentAction>())->action = action;
  return recent_actions_.back();
}

void ActionSender::store_command(SentAction& sent, ActionResultReader::Waiter& waiter) {
  const Action& action = sent.action;
  const ledger::Topics topics{backend_.get_names(), action.subscription};
  const auto info = backend_.find_topic(topics.ledger());
  if (!info) throw RefusedError(std::format("there is no subscription {}", action.subscription.text()));
  for (const Partition shard : ledger::get_target_shards(action, info->partition_count)) {
    if (!sent.unanswered.contains(shard)) sent.unanswered.emplace(shard, waiter.expect_answer(shard));
  }
  const Record command =
      ledger::to_record({.request_id = action.id, .by = action.by, .body = action}, topics.commands());
  backend_.append({&command, 1});
  sent.stored = true;
}

void ActionSender::wait_for_answers(SentAction& sent, ActionResultReader::Waiter& waiter, Duration timeout) {
  const core::SteadyClock clock;
  for (const Time deadline = clock.now() + timeout; !sent.unanswered.empty() && clock.now() < deadline;) {
    for (auto& [shard, answer] : waiter.take_answers(deadline - clock.now())) {
      sent.unanswered.erase(shard);
      if (!sent.answer || sent.answer->result == Answer::Result::done) sent.answer = std::move(answer);
    }
  }
}

}  // namespace layby::subscription
