#include "ops/access_requirements.hpp"

#include "election/access_requirements.hpp"
#include "ledger/topics.hpp"
#include "ops/formats/formats.hpp"

namespace layby::ops {

using broker::Operation;
using broker::Resource;

broker::AccessRequirements get_access_requirements(const Names& names, const std::string& context) {
  const Topics topics{names, context};
  broker::AccessRequirements needs;
  for (const broker::TopicSpec& spec : topics.get_specs())
    needs.add_own_topic(spec, {Operation::read, Operation::write});
  needs.add_required(Resource::topic, topics.log.topic, {Operation::describe_configs});
  needs.add(election::get_access_requirements(names, Role{topics.role}));
  return needs;
}

broker::AccessRequirements get_access_requirements(const Names& names, const SubscriptionId& id,
                                                   std::span<const std::string> sources,
                                                   const std::string& group_name) {
  const ledger::Topics topics{names, id};
  broker::AccessRequirements needs;
  needs.add_required(Resource::topic, topics.ledger(), {Operation::read});
  needs.add_required(Resource::topic, topics.held(), {Operation::read});
  // Erasing a key looks for it in these, and writes tombstones.
  for (const std::string& topic : {topics.commands(), topics.parcels(), topics.archive()}) {
    needs.add_required(Resource::topic, topic, {Operation::read, Operation::write});
  }
  // A retired subscription has no owner that could erase its held records.
  for (const std::string& topic : {topics.ledger(), topics.held()})
    needs.add_optional(Resource::topic, topic, {Operation::write});
  // For the previews of seek and retire. Ops never reads a source's records.
  for (const std::string& source : sources) needs.add_required(Resource::topic, source, {Operation::describe});
  needs.add_required(Resource::group, group_name, {Operation::describe});
  return needs;
}

}  // namespace layby::ops
