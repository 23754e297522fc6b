#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>

#include "core/mutex.hpp"
#include "subscription/shard/problem_text.hpp"

namespace layby::subscription {

/// The problems that a node has found with a subscription as a whole. They appear in the summary of each of its shards.
/// Thread-safe.
class ProblemRegistry {
 public:
  /// Sets the problem called `name`, or clears it if `text` is none. Returns whether it changed.
  bool set_problem(const std::string& name, const std::optional<std::string>& text) {
    const core::Lock lock{mutex_};
    return std::exchange(problems_[name], text) != text;
  }

  /// Appends the current problems to `problem`.
  void append_to(std::optional<std::string>& problem) const {
    const core::Lock lock{mutex_};
    for (const auto& [name, text] : problems_) {
      if (text) append_problem(problem, *text);
    }
  }

 private:
  mutable core::Mutex mutex_;
  std::map<std::string, std::optional<std::string>> problems_ LAYBY_GUARDED_BY(mutex_);
};

}  // namespace layby::subscription
