#pragma once

#include "layby/role.hpp"
#include "ops/api/responses/roles.hpp"

namespace layby::ops {

/// For GET /v1/roles and `layby role`. The lease is live if its deadline is after `now`.
responses::RoleSummary make_role_summary(const Role& role, const RoleState& state, Time now);

}  // namespace layby::ops
