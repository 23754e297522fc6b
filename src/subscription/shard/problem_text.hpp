#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace layby::subscription {

/// Appends `problem` as another sentence to `problems`, the `problem` field of a ShardSummary.
inline void append_problem(std::optional<std::string>& problems, std::string_view problem) {
  (problems ? problems->append(". ") : problems.emplace()).append(problem);
}

}  // namespace layby::subscription
