#include "ops/leader/command_router.hpp"

#include <chrono>
#include <format>
#include <utility>

#include "broker/access_requirements.hpp"
#include "ledger/topics.hpp"

namespace layby::ops {

Route CommandRouter::get_route(const Action& action) {
  if (auto refused = refused_commits_.extract(action.id)) return {.rejection_reason = std::move(refused.mapped())};
  const auto [iterator, is_new] = routes_.try_emplace(action.subscription);
  Route& route = iterator->second;
  if (!is_new) return route;
  const ledger::Topics topics{backend_.get_names(), action.subscription};
  try {
    const auto ledger_topic = backend_.find_topic(topics.ledger());
    route.has_ledger_topic = ledger_topic.has_value();
    if (ledger_topic) route.shard_count = ledger_topic->partition_count;
    if (backend_.find_topic(topics.commands())) {
      check_writable(topics.commands());
    } else {
      route.rejection_reason = std::format("{} takes no commands: the topic {} does not exist",
                                           action.subscription.text(), topics.commands());
    }
  } catch (const RefusedError& error) {
    route.rejection_reason = error.what();
  }
  return route;
}

void CommandRouter::check_writable(const std::string& topic) {
  Time& expires_at = writable_until_[topic];
  if (clock_.now() < expires_at) return;
  broker::AccessRequirements needs;
  needs.add_required(broker::Resource::topic, topic, {broker::Operation::write});
  broker::check_access(backend_, needs);
  expires_at = clock_.now() + std::chrono::seconds{10};
}

}  // namespace layby::ops
