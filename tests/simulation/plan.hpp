#pragma once

#include <optional>
#include <string>
#include <vector>

#include "layby/node.hpp"
#include "simulation/random.hpp"
#include "simulation/scenario.hpp"
#include "subscription/shard/limits.hpp"

namespace layby::simulation {

/// What a record does to its handler. It is the first byte of the record's value.
enum class HandlerBehavior : char {
  healthy = 'h',
  slow = 's',
  flaky = 'f',           ///< These three only while the faults last. This one gets any verdict.
  failing = 'b',         ///< `retry`
  timing_out = 't',      ///< Outlasts the timeout.
  poison = 'p',          ///< `reject`, but for one in three of its later attempts.
  always_failing = 'x',  ///< Always `retry`.
  crashing = 'k',        ///< Always kills the process.
  near_timeout = 'e',    ///< Takes almost until the timeout.
  refused_output = 'o',  ///< Emits a record that the broker refuses, but for one in three of its later attempts.
  throttled = 'w',  ///< These four until `World::key_failures_end`. This one fails with a wait, in the fault phase too.
  unavailable = 'u',
  hanging = 'g',        ///< Outlasts the timeout, and then fails.
  hanging_retry = 'r',  ///< `retry` until its key parks, and then like `hanging`.
};

enum class Fault {
  crash,
  crash_in_commit,
  freeze,
  freeze_in_commit,
  cut_link,
  broker_outage,
  clock_jump,
  compaction,
  join,
  leave,
  handler_outage,
};

/// What a seed decides before its run. Each omits some kinds of fault, so that the others get further.
struct Plan {
  /// Without a `scenario`, it draws one.
  static Plan draw(Random& dice, std::optional<Scenario> scenario);
  [[nodiscard]] std::string describe() const;

  Scenario scenario = Scenario::baseline;
  Subscription subscription;
  NodeOptions node;
  subscription::Limits limits;
  int partition_count = 1;
  int node_count = 1;
  int ops_replica_count = 1;
  int operator_count = 1;
  bool blocking_handler = false;
  bool emits = false;
  bool skewed_clocks = false;
  /// Whether the checker gets the log as it was before compaction.
  bool checker_sees_compacted_records = false;
  bool ends_with_service_stopped = false;

  int record_count = 0;
  int key_count = 1;
  /// How often a source topic gains partitions.
  int growth_count = 0;
  /// A record draws one of these.
  std::vector<HandlerBehavior> behaviors;

  Nanos fault_phase_duration{};
  Nanos mean_fault_interval{};
  std::vector<Fault> faults;
  std::uint64_t message_fault_odds = 0;
  std::uint64_t stall_odds = 0;
};

}  // namespace layby::simulation
