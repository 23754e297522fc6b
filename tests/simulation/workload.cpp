#include "simulation/workload.hpp"

#include <chrono>
#include <initializer_list>
#include <vector>

#include "checker/history.hpp"
#include "layby/verdict.hpp"
#include "ledger/topics.hpp"

namespace layby::simulation {
namespace {

using namespace std::chrono_literals;

constexpr Duration max_healthy_delay = 300ms;
/// How long `concurrency` hanging calls of keys that are not parked may occupy all call slots.
constexpr Duration max_hang_detection_time = 1s;
constexpr Duration max_outage_detection_time = 500ms;
/// Each periodic probe of an outage may park its key. Their interval doubles from 100 ms.
constexpr int max_probe_count = 7;

class Workload {
 public:
  Workload(World& world, Producer& producer) : world_(world), producer_(producer) {}

  void run_scenario() {
    for (Partition partition = 0; partition < plan_.partition_count; ++partition) {
      producer_.produce_with_new_key(partition, HandlerBehavior::healthy);
    }
    world_.scheduler.sleep(1s);
    switch (plan_.scenario) {
      case Scenario::failing_keys:
        return run_failing_keys(
            {HandlerBehavior::always_failing, HandlerBehavior::poison, HandlerBehavior::unavailable});
      case Scenario::throttled_keys:
        return run_failing_keys({HandlerBehavior::throttled});
      case Scenario::hanging_keys:
        return run_hanging_keys(HandlerBehavior::hanging);
      case Scenario::hanging_retries:
        return run_hanging_keys(HandlerBehavior::hanging_retry);
      default:
        return run_outage();
    }
  }

 private:
  void run_failing_keys(std::initializer_list<HandlerBehavior> natures) {
    constexpr int burst_count = 3;
    const checker::Instant start = begin_failures(burst_count * 1s);
    for (int burst = 0; burst < burst_count; ++burst) {
      for (int i = dice_.pick({1, 3, 10}); i > 0; --i) {
        const HandlerBehavior behavior = dice_.pick(natures);
        producer_.produce_with_new_key(target_partition_, behavior);
      }
      produce_healthy_records(1s);
    }
    expect_max_delay(start, max_healthy_delay);
  }

  void run_hanging_keys(HandlerBehavior behavior) {
    const int concurrency = plan_.subscription.concurrency;
    const int key_count = dice_.between(concurrency + 1, concurrency * 5 / 2);
    // The calls of fresh keys reach their timeout, so that their retries hang too.
    const Duration length = behavior == HandlerBehavior::hanging ? plan_.subscription.timeout + 2s : 3s;
    const checker::Instant start = begin_failures(length);
    for (int i = 0; i < key_count; ++i) producer_.produce_with_new_key(target_partition_, behavior);
    produce_healthy_records(length);

    const Duration initial_delay =
        behavior == HandlerBehavior::hanging ? max_hang_detection_time * (key_count / concurrency + 1) : 0ms;
    if (initial_delay > 0ms) expect_max_delay(start, initial_delay + max_healthy_delay);
    expect_max_delay(start + initial_delay, max_healthy_delay);
  }

  void run_outage() {
    // These park first, so that their scheduled retries fall into the outage.
    for (int i = 0; i < 2; ++i) producer_.produce_with_new_key(target_partition_, HandlerBehavior::always_failing);
    produce_healthy_records(600ms);

    const Verdict verdict = dice_.pick({unreachable("refused"), unavailable("maintenance"), retry("database is down")});
    // Until `outage_after` keys have failed, a `retry` is a failure of its key.
    const int undetected_key_count = verdict.kind == Verdict::Kind::retry ? outage_threshold - 1 : 0;
    const int max_parked_keys = verdict.kind == Verdict::Kind::unreachable ? 0 : undetected_key_count + max_probe_count;

    const std::vector<Offset> begin_offsets = get_ledger_end_offsets();
    world_.outage_verdict = verdict;
    world_.journal.fault("outage of all handlers", verdict.reason);
    produce_to_each_shard(15);
    world_.scheduler.sleep(max_outage_detection_time);
    const std::vector<Offset> detected_offsets = get_ledger_end_offsets();
    for (int i = 0; i < 10; ++i) {
      produce_to_each_shard(1);
      world_.scheduler.sleep(400ms);
    }
    world_.outage_verdict.reset();
    const std::vector<Offset> end_offsets = get_ledger_end_offsets();

    if (world_.last_membership_change != last_membership_change_) return;
    for (Partition shard = 0; shard < shard_count_; ++shard) {
      world_.history.outages.push_back(
          {shard, begin_offsets[shard], detected_offsets[shard], end_offsets[shard], max_parked_keys});
    }
  }

  /// Returns a time that precedes the timestamps of all later records.
  checker::Instant begin_failures(Duration length) {
    const checker::Instant start = world_.now();
    world_.scheduler.sleep(1ms);
    world_.key_failures_end = world_.scheduler.now() + length;
    return start;
  }

  void produce_healthy_records(Duration length) {
    for (const Nanos end = world_.scheduler.now() + length; world_.scheduler.now() < end; world_.sleep(100ms, 300ms)) {
      producer_.produce_with_new_key(target_partition_, HandlerBehavior::healthy);
      if (dice_.one_in(2))
        producer_.produce_with_new_key(dice_.between(0, plan_.partition_count - 1), HandlerBehavior::healthy);
    }
  }

  void produce_to_each_shard(int key_count) {
    for (int i = 0; i < key_count * shard_count_; ++i)
      producer_.produce_with_new_key(i % shard_count_, HandlerBehavior::healthy);
  }

  void expect_max_delay(checker::Instant from, Duration max_delay) {
    if (world_.last_membership_change == last_membership_change_)
      world_.history.fault_free_periods.push_back({from, world_.now(), max_delay});
  }

  [[nodiscard]] std::vector<Offset> get_ledger_end_offsets() const {
    const ledger::Topics topics{{}, world_.history.subscription};
    std::vector<Offset> offsets;
    for (const auto& log : world_.cluster.topic(topics.ledger()).logs) offsets.push_back(log->bounds.end);
    return offsets;
  }

  World& world_;
  Producer& producer_;
  const Plan& plan_ = world_.plan;
  Random& dice_ = world_.random;
  const int shard_count_ = *plan_.subscription.shards;
  /// All misbehaving keys share this partition, and so one node's `concurrency`.
  const Partition target_partition_ = dice_.between(0, plan_.partition_count - 1);
  /// If a process starts or ends during the workload, nothing is expected of it.
  const Nanos last_membership_change_ = world_.last_membership_change;
};

}  // namespace

bool has_workload(Scenario scenario) {
  return scenario != Scenario::baseline && scenario != Scenario::refused_outputs && scenario != Scenario::source_growth;
}

void run_workload(World& world, Producer& producer) { Workload{world, producer}.run_scenario(); }

}  // namespace layby::simulation
