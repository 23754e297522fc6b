#pragma once

#include <optional>
#include <vector>

#include "ops/model/model.hpp"
#include "ops/view/view_database.hpp"

namespace layby::ops {

/// Queries the actions that are erasures, which ActionTable stores. Thread-safe: each query locks the database's mutex.
class ErasureIndex {
 public:
  explicit ErasureIndex(ViewDatabase& database) : database_(database) {}

  /// The oldest erasure that all shards have answered and that ops has not completed.
  [[nodiscard]] std::optional<ActionRecord> find_answered_erasure() const;
  [[nodiscard]] std::vector<ActionRecord> list_erasures() const;

 private:
  ViewDatabase& database_;
};

}  // namespace layby::ops
