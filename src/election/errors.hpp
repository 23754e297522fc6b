#pragma once

#include <format>
#include <string>

#include "core/text.hpp"
#include "layby/error.hpp"
#include "layby/role.hpp"

namespace layby::election {

inline FencedError make_leadership_ended_error(const Role& role) {
  return FencedError{std::format("leadership of role {} has ended; nothing was written: acquire the role again",
                                 core::escape_control_chars(role.str()))};
}

inline RefusedError make_transport_closed_error() { return RefusedError{"the coordination transport is closed"}; }

inline std::string format_id_conflict(const Role& role) {
  return std::format(
      "transactional.id={} is in use by a producer that writes no lease to this coordination topic, and the two would "
      "fence each other: give all members of the role the same coordination topic, or rename the role",
      core::escape_control_chars(role.str()));
}

}  // namespace layby::election
