#include "election/access_requirements.hpp"

#include "broker/validation.hpp"
#include "election/coordination_cache.hpp"

namespace layby::election {

using broker::Operation;

broker::AccessRequirements get_topic_access_requirements(const Names& names) {
  broker::AccessRequirements needs;
  needs.add_own_topic(make_topic_spec(names), {Operation::read, Operation::write});
  return needs;
}

broker::AccessRequirements get_access_requirements(const Names& names, const Role& role) {
  broker::check_role(names, role.str());
  broker::AccessRequirements needs = get_topic_access_requirements(names);
  needs.add_required(broker::Resource::role, role.str(), {Operation::write});
  return needs;
}

}  // namespace layby::election
