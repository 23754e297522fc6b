#pragma once

#include <algorithm>
#include <format>
#include <optional>
#include <set>
#include <string>

#include "checker/history.hpp"
#include "simulation/network.hpp"
#include "simulation/simulate.hpp"

namespace layby::simulation {

/// What the parts of one run share.
struct World {
  World(std::uint64_t seed, const Options& options)
      : options(options), random(seed), plan(Plan::draw(random, options.scenario)), journal(scheduler, options.trace) {}

  [[nodiscard]] checker::Instant now() const { return checker::Instant{epoch + scheduler.now()}; }
  void sleep(Nanos min_value, Nanos max_value) { scheduler.sleep(random.between(min_value, max_value)); }

  void record_membership_change(Nanos lasting = {}) {
    last_membership_change = std::max(last_membership_change, scheduler.now() + lasting);
  }

  /// For what no rule of the checker covers.
  void fail(std::string_view what) {
    if (failures.contains(what)) return;
    journal.trace("FAILURE {}", what);
    failures += std::format("{}\n", what);
  }

  const Options& options;
  Random random;
  Plan plan;
  Scheduler scheduler{random, random.pick<std::uint64_t>({4, 16, 64})};
  Journal journal;
  Cluster cluster{scheduler, journal};
  Network network{scheduler};
  checker::History history{.subscription = {"billing"}, .topics = plan.subscription.topics};
  std::string failures;
  /// Whether the faults still last.
  bool faults_active = true;
  /// When a process last started or ended.
  Nanos last_membership_change{};
  /// Until when the misbehaving keys of a workload fail or hang.
  Nanos key_failures_end{};
  /// While it is set, every call of every node returns it.
  std::optional<Verdict> outage_verdict;
};

}  // namespace layby::simulation
