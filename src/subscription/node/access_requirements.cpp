#include "subscription/node/access_requirements.hpp"

#include "election/access_requirements.hpp"
#include "ledger/topics.hpp"

namespace layby::subscription {

broker::AccessRequirements get_node_requirements(const Names& names, const SubscriptionId& id,
                                                 const Subscription& options, const std::string& context) {
  using enum broker::Operation;
  using enum broker::Resource;
  const ledger::Topics topics{names, id};
  broker::AccessRequirements needs;
  for (const std::string& source : options.topics) needs.add_required(topic, source, {read});

  for (const broker::TopicSpec& spec : topics.make_specs(options.shards.value_or(1))) {
    if (spec.name == topics.archive()) {
      needs.add_own_topic(spec, {write});
    } else if (spec.name == topics.commands()) {
      needs.add_own_topic(spec, {read});
    } else {
      needs.add_own_topic(spec, {read, write});
    }
    // Each start checks the retention settings of these topics.
    if (spec.compacted && !spec.retention) needs.add_required(topic, spec.name, {describe_configs});
  }
  needs.add(election::get_topic_access_requirements(names));
  needs.add_optional(topic, ledger::get_ops_commands_topic(names, context), {write});
  needs.add_required(group, options.group, {read});
  needs.add(broker::Grant{.resource = role, .name = topics.name_prefix(), .operation = write, .prefixed = true});
  return needs;
}

broker::AccessRequirements get_import_requirements(const Names& names, const SubscriptionId& id,
                                                   std::span<const std::string> sources,
                                                   const std::string& dead_letter_topic, const std::string& context) {
  using enum broker::Operation;
  using enum broker::Resource;
  const ledger::Topics topics{names, id};
  broker::AccessRequirements needs;
  needs.add_required(topic, dead_letter_topic, {read});
  for (const std::string& source : sources) needs.add_required(topic, source, {describe});
  needs.add_required(topic, topics.ledger(), {read});
  needs.add_required(topic, topics.commands(), {write});
  needs.add_required(topic, topics.parcels(), {write});
  needs.add_optional(topic, ledger::get_ops_commands_topic(names, context), {write});
  return needs;
}

}  // namespace layby::subscription
