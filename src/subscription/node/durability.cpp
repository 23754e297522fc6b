#include "subscription/node/durability.hpp"

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace layby::subscription {

broker::DurabilityMonitor start_durability_monitor(const SubscriptionContext& context) {
  std::vector<std::string> topics{context.manifest.coordination_topic};
  for (const ledger::KnownTopic& topic : context.manifest.internal_topics) topics.push_back(topic.name);
  return {context.node.backend, std::move(topics), context.node.log,
          [&context](const std::optional<std::string>& problem) {
            context.problems->set_problem("durability", problem);
            context.node.publisher.notify_outbox_changed();
          }};
}

}  // namespace layby::subscription
