#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "ops/leader/aggregate.hpp"

namespace layby::ops {

/// The ordered steps of an erasure, which may span many commits. The search thread builds it and then moves it to the
/// leader's thread, so it has no lock.
class ErasurePlan {
 public:
  using Step = std::move_only_function<void(Aggregate&)>;

  /// `erasure_id` is the action that fails if the broker refuses one of the plan's records.
  explicit ErasurePlan(std::string erasure_id) : erasure_id_(std::move(erasure_id)) {}

  /// `byte_count` is the size of what the step writes, if that is more than a few log records.
  void add_step(Step step, std::size_t byte_count = 0) { steps_.emplace_back(std::move(step), byte_count); }
  /// Adds a step that writes `records` in one transaction.
  void add_records(std::vector<Record> records);

  /// Applies as many steps as fit in one transaction. Returns true if none remains.
  bool apply_next(Aggregate& aggregate);

 private:
  std::string erasure_id_;
  std::deque<std::pair<Step, std::size_t>> steps_;
};

}  // namespace layby::ops
