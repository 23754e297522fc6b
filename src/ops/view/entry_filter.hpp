#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ops/causes/visibility.hpp"
#include "ops/model/model.hpp"

namespace layby::ops {

/// Selects entries. Every field that is set must match.
struct EntryFilter {
  std::optional<std::string> service{};
  std::optional<std::string> subscription{};
  std::optional<std::string> topic{};
  std::optional<std::string> key{};
  /// A prefix of a key, or its last number.
  std::optional<std::string> search{};
  /// A cause's id, or part of a reason, whose numbers and ids are ignored.
  std::optional<std::string> cause{};
  /// These two are compared with an open entry's first failure, and with when a resolved one was closed.
  std::optional<Time> since{};
  std::optional<Time> until{};
  std::optional<ShardId> shard{};
  /// With none of these and no `resolved`, every open entry.
  std::vector<Status> statuses{};
  bool resolved = false;
  /// With Visibility::causes, `cause` cannot match a detail, and no group depends on one.
  Visibility visibility = Visibility::details;
  /// `key` also matches the key whose printed form it is.
  bool accepts_key_text = false;
};

}  // namespace layby::ops
