#pragma once

#include "broker/access_requirements.hpp"
#include "layby/role.hpp"

namespace layby::election {

/// The permissions on the coordination topic that every member requires.
broker::AccessRequirements get_topic_access_requirements(const Names& names);

/// Adds the permission on the transactional id of `role`.
broker::AccessRequirements get_access_requirements(const Names& names, const Role& role);

}  // namespace layby::election
