#pragma once

#include <optional>
#include <string>

#include "ops/api/responses/field_types.hpp"

namespace layby::ops::responses {

/// GET /v1/me
struct CallerIdentity : Object {
  std::optional<std::string> name{};
  /// "viewer" or "operator".
  std::string role{};

  void visit_fields(auto& visit) {
    visit("name", name);
    visit("role", role);
  }
};

/// GET /v1/changes
struct ChangeCursor : Object {
  std::string cursor{};
  bool changed = false;

  void visit_fields(auto& visit) {
    visit("cursor", cursor);
    visit("changed", changed);
  }
};

/// The body of every response with an error status.
struct ErrorBody : Object {
  std::string message{};

  void visit_fields(auto& visit) { visit("error", message); }
};

}  // namespace layby::ops::responses
