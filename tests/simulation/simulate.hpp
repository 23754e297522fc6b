#pragma once

#include <cstdint>
#include <cstdio>
#include <functional>
#include <optional>
#include <set>
#include <string>

#include "simulation/link.hpp"
#include "simulation/plan.hpp"

namespace layby::simulation {

/// A bug that is planted in the seams, for the checker to find.
struct Bug {
  Interceptors node{};
  Interceptors ops{};
  bool fences = true;
  std::function<void(Plan&)> plan{};
};

struct Options {
  Bug bug{};
  /// None lets each seed draw one.
  std::optional<Scenario> scenario{};
  /// Maximum time for the system to become quiescent after the faults stop.
  Nanos convergence_timeout = std::chrono::minutes{10};
  std::FILE* trace = nullptr;
};

struct Report {
  std::uint64_t seed = 0;
  /// A line for each thing that went wrong.
  std::string failures{};
  std::set<std::string> violated_rules{};
  /// Differs if anything happened in another order, or at another time.
  std::uint64_t fingerprint = 0;
  Counts counts{};

  [[nodiscard]] bool passed() const { return failures.empty(); }
};

/// Runs one seed in this process, which an assertion of the product would end, and which keeps its leaks.
Report run_seed(std::uint64_t seed, const Options& options);

/// Runs seeds in child processes until `take` returns false. A seed that crashes or hangs has failed.
void simulate(std::uint64_t first, std::uint64_t count, const Options& options,
              const std::function<bool(const Report&)>& take);

}  // namespace layby::simulation
