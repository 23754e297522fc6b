// The phases of one run: fault injection, convergence, a fault-free period or the scenario's workload, and sometimes a
// stop of all nodes.

#include <algorithm>
#include <array>
#include <format>

#include "checker/checker.hpp"
#include "checker/read_back.hpp"
#include "simulation/arena.hpp"
#include "simulation/fault_injector.hpp"
#include "simulation/operators.hpp"
#include "simulation/producer.hpp"
#include "simulation/workload.hpp"

namespace layby::simulation {
namespace {

using namespace std::chrono_literals;

/// Further progress cannot repair a violation of these rules, unless it came from an incomplete read of the broker.
constexpr std::array irreversible_rules{checker::Rule::out_of_order,       checker::Rule::healthy_key_waited,
                                        checker::Rule::healthy_key_parked, checker::Rule::wait_ignored,
                                        checker::Rule::outage_parked_keys, checker::Rule::outage_spent_retry};
constexpr int max_irreversible_results = 4;

class Run {
 public:
  Run(std::uint64_t seed, const Options& options) : world_(seed, options) {
    if (options.bug.plan) options.bug.plan(world_.plan);
    world_.cluster.fences = options.bug.fences;
    observer_.sees_compacted_records = plan_.checker_sees_compacted_records;
    if (plan_.emits) world_.history.output = "receipts";
    world_.history.clocks_synchronized =
        !plan_.skewed_clocks && std::ranges::count(plan_.faults, Fault::clock_jump) == 0;
  }

  Report execute(std::uint64_t seed) {
    if (!world_.scheduler.run([this] { run_phases(); })) world_.fail("the processes spin, and time stands still");
    for (const auto& [what, count] : result_.counts) world_.journal.count("checked: " + what, count);
    count_ops_events();
    world_.journal.count("fault: thread stall", world_.scheduler.get_stall_count());
    world_.journal.count("simulated milliseconds", world_.scheduler.now() / 1ms);
    world_.journal.count("thread switches", world_.scheduler.get_switch_count());

    const Arena::Outside outside;
    Report report{
        seed, world_.failures + result_.format(), {}, world_.scheduler.fingerprint(), world_.journal.counts()};
    for (const auto& [rule, violations] : result_.violations)
      report.violated_rules.emplace(checker::get_rule_name(rule));
    return report;
  }

 private:
  void run_phases() {
    world_.journal.trace("{}", plan_.describe());
    for (const std::string& topic : plan_.subscription.topics)
      world_.cluster.create_topic({topic, plan_.partition_count});
    world_.cluster.create_topic({"receipts"});
    nodes_.set_target_count(plan_.node_count);
    world_.scheduler.schedule_after(random_.between(0ms, random_.one_in(6) ? plan_.fault_phase_duration : 10ms),
                                    [this] { ops_.set_target_count(plan_.ops_replica_count); });
    const auto& producer =
        world_.scheduler.spawn(world_.scheduler.process(), [this] { producer_.produce_planned_records(); });
    operators_.start();
    inject_faults(world_, nodes_, ops_);
    world_.scheduler.join(producer);
    deadline_ = world_.scheduler.now() + world_.options.convergence_timeout;
    if (!operators_.finish(deadline_)) world_.fail("an operator still waits for an answer");
    if (!wait_for_convergence()) return;
    if (world_.history.ops.front().state == "paused") world_.fail("the subscription stays paused after its resume");
    if (random_.one_in(3)) operators_.inspect_held();
    if (has_workload(plan_.scenario)) {
      const Nanos membership_change = world_.last_membership_change;
      if (!wait_for_stable_owners()) return;
      if (world_.last_membership_change == membership_change) run_workload(world_, producer_);
      if (!wait_for_convergence()) return;
    } else if (random_.one_in(2) && !run_fault_free_period()) {
      return;
    }
    if (plan_.ends_with_service_stopped) stop_service();
  }

  /// Returns false if something could not be read.
  bool run_checker(bool nodes_running) {
    world_.history.ops.clear();
    bool complete = true;
    try {
      checker::read_back(observer_, world_.history);
      for (const Member* replica : std::vector{ops_.get_live_members()}) {
        const auto get = [&](const std::string& target) {
          auto body = operators_.send_request(*replica, {.target = target});
          return body ? std::move(*body) : throw BrokerError("ops does not answer");
        };
        world_.history.ops.push_back(checker::read_ops(get, world_.history.subscription, nodes_running));
      }
    } catch (const BrokerError&) {
      complete = false;
    }
    result_ = checker::check_history(world_.history);
    // The nodes may have died in the middle of a drain.
    if (!nodes_running) result_.violations.erase(checker::Rule::stalled);
    return complete && !world_.history.ops.empty();
  }

  [[nodiscard]] bool is_any_process_stopping() const {
    return std::ranges::any_of(nodes_.get_live_members(), &Member::leaving) ||
           std::ranges::any_of(ops_.get_live_members(), &Member::leaving);
  }

  /// Work in flight violates some rules, so only the last result counts.
  bool wait_for_convergence(bool nodes_running = true) {
    int irreversible_count = 0;
    for (Nanos pause = 500ms;; pause = pause * 3 / 2) {
      world_.scheduler.sleep(std::clamp<Nanos>(deadline_ - world_.scheduler.now(), 0ms, pause));
      const bool complete = run_checker(nodes_running);
      if (complete && result_.passed() && !is_any_process_stopping()) {
        world_.journal.trace("CONVERGED");
        return true;
      }
      const auto is_broken = [&](checker::Rule rule) { return result_.violations.contains(rule); };
      irreversible_count = std::ranges::any_of(irreversible_rules, is_broken) ? irreversible_count + 1 : 0;
      if (irreversible_count == max_irreversible_results) return false;
      if (world_.scheduler.now() < deadline_ && world_.failures.empty()) continue;
      if (!complete) world_.fail("ops or the ledger cannot be read");
      if (is_any_process_stopping()) world_.fail("a process that was asked to leave is still there");
      return false;
    }
  }

  /// Waits until the last start or end of a process can no longer move a shard. Returns the result of
  /// `wait_for_convergence`.
  bool wait_for_stable_owners() {
    const Nanos settled = world_.last_membership_change + plan_.node.lease * 2 + plan_.node.drain_timeout;
    world_.scheduler.sleep(std::max<Nanos>(settled - world_.scheduler.now(), 0ms));
    return wait_for_convergence();
  }

  /// Healthy keys must not wait behind parked ones, or behind a slow one.
  bool run_fault_free_period() {
    const Nanos membership_change = world_.last_membership_change;
    if (!wait_for_stable_owners()) return false;
    if (world_.history.ops.front().state != "running") return true;

    checker::FaultFreePeriod period{.from = world_.now(), .max_wait = 300ms};
    world_.scheduler.sleep(1ms);
    for (int i = 0; i < 3; ++i)
      producer_.produce_record("slow", i == 0 ? HandlerBehavior::near_timeout : HandlerBehavior::healthy);
    for (int i = 0; i < 4; ++i) producer_.produce_record(producer_.draw_key(), HandlerBehavior::healthy);
    for (int i = 0; i < 3; ++i) producer_.produce_record(std::format("calm-{}", i), HandlerBehavior::healthy);
    world_.scheduler.sleep(500ms);
    period.to = world_.now();
    if (world_.last_membership_change == membership_change) world_.history.fault_free_periods.push_back(period);
    return wait_for_convergence();
  }

  void stop_service() {
    // What they commit last is never published, so ops has to find it in the ledger.
    for (Member* node : nodes_.get_live_members())
      node->link->interceptors.append = [](Interceptors::Records& records) {
        if (records.front().topic.ends_with(".commands")) throw BrokerError("the connection broke");
      };
    producer_.produce_record("last", HandlerBehavior::poison);
    const auto is_busy = [&] {
      checker::read_back(observer_, world_.history);
      return checker::check_history(world_.history).violations.contains(checker::Rule::stalled);
    };
    do {
      world_.scheduler.sleep(300ms);
    } while (world_.scheduler.now() < deadline_ && is_busy());
    world_.journal.fault("all nodes stop");
    nodes_.set_target_count(0);
    for (Member* node : std::vector{nodes_.get_live_members()}) nodes_.kill(*node);
    world_.scheduler.sleep(plan_.node.scan_interval * 2);
    wait_for_convergence(false);
  }

  void count_ops_events() {
    constexpr std::string_view label = R"("event":")";
    const Cluster::Topic* log = world_.cluster.find_topic("layby.ops.log");
    if (log == nullptr) return;
    for (const auto& stored : log->logs.front()->all_records) {
      if (stored->aborted() || !stored->record.value) continue;
      const std::string_view value = *stored->record.value;
      const std::string_view event = value.substr(value.find(label) + label.size());
      world_.journal.count(std::format("ops event: {}", event.substr(0, event.find('"'))));
    }
  }

  World world_;
  const Plan& plan_ = world_.plan;
  Random& random_ = world_.random;
  ProcessGroup nodes_{world_, "node", run_node, world_.options.bug.node};
  ProcessGroup ops_{world_, "ops", run_ops_replica, world_.options.bug.ops};
  Producer producer_{world_};
  Operators operators_{world_, ops_};
  Link observer_{world_.cluster};
  Nanos deadline_{};
  checker::CheckResult result_;
};

}  // namespace

Report run_seed(std::uint64_t seed, const Options& options) {
  const Arena arena;
  // Its processes are in the middle of their work, so it is not destroyed but goes with the arena.
  return (new Run{seed, options})->execute(seed);  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks)
}

}  // namespace layby::simulation
