#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ops/api/responses/field_types.hpp"

namespace layby::ops::responses {

struct LeaseSummary : Object {
  bool live = false;
  Timestamp granted_at{};
  Timestamp deadline{};

  void visit_fields(auto& visit) {
    visit("live", live);
    visit("granted_at", granted_at);
    visit("deadline", deadline);
  }
};

struct RoleSummary : Object {
  std::string role{};
  std::optional<std::string> holder{};
  std::optional<std::int64_t> term{};
  std::optional<std::string> token{};
  std::optional<LeaseSummary> lease{};
  std::vector<std::string> standbys{};

  void visit_fields(auto& visit) {
    visit("role", role);
    visit("holder", holder);
    visit("term", term);
    visit("token", token);
    visit("lease", lease);
    visit("standbys", standbys);
  }
};

/// GET /v1/roles
struct RoleList : Object {
  std::vector<RoleSummary> roles{};

  void visit_fields(auto& visit) { visit("roles", roles); }
};

}  // namespace layby::ops::responses
