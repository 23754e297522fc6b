#include "simulation/producer.hpp"

#include <algorithm>
#include <chrono>
#include <format>
#include <ranges>
#include <set>
#include <utility>

#include "broker/partitioner.hpp"
#include "ledger/chunks.hpp"
#include "ledger/extension_header.hpp"
#include "ledger/formats.hpp"
#include "ledger/topics.hpp"
#include "subscription/repartition/ranking.hpp"

namespace layby::simulation {
namespace {

using namespace std::chrono_literals;

std::optional<std::string> make_key(int number) {
  if (number == 4) return std::nullopt;
  if (number == 7) return "";
  return number == 10 ? std::string(ledger::max_entry_key_bytes + 1, 'k') : std::format("key-{}", number);
}

}  // namespace

void Producer::produce_planned_records() {
  const Plan& plan = world_.plan;
  Random& dice = world_.random;
  const int crash_index = dice.one_in(20) ? dice.between(0, plan.record_count) : -1;
  std::set<int> growth_indexes;
  for (int i = 0; i < plan.growth_count; ++i)
    growth_indexes.insert(dice.between(plan.record_count / 4, plan.record_count - 1));

  for (int index = 0; index < plan.record_count; ++index) {
    if (dice.one_in(4)) world_.sleep(0ms, plan.fault_phase_duration * 8 / plan.record_count);
    if (growth_indexes.contains(index)) grow_topic();
    auto key = draw_key();
    produce_record(std::move(key), index == crash_index ? HandlerBehavior::crashing : dice.pick_from(plan.behaviors));
  }
}

void Producer::produce_record(std::optional<std::string> key, HandlerBehavior behavior) {
  append_record(world_.random.pick_from(world_.plan.subscription.topics), std::move(key), behavior);
}

void Producer::produce_with_new_key(Partition partition, HandlerBehavior behavior) {
  const std::string& topic = world_.plan.subscription.topics.front();
  const int partition_count = world_.cluster.topic(topic).info.partition_count;
  for (;;) {
    std::string key = std::format("new-{}", next_key_number_++);
    if (broker::get_key_partition(key, partition_count) == partition)
      return append_record(topic, std::move(key), behavior);
  }
}

std::optional<std::string> Producer::draw_key() { return make_key(world_.random.between(1, world_.plan.key_count)); }

void Producer::append_record(std::string topic, std::optional<std::string> key, HandlerBehavior behavior) {
  Random& dice = world_.random;
  Record record{.topic = std::move(topic),
                .key = std::move(key),
                .value = std::format("{}{}", static_cast<char>(behavior), dice.bits()),
                .timestamp = SystemClock{}.now()};
  if (dice.one_in(5)) record.headers = {{"trace", "\xff"}, {"flag", std::nullopt}};
  if (dice.one_in(10'000)) record.value->resize(ledger::chunk_bytes + 1, '.');
  if (behavior == HandlerBehavior::healthy && dice.one_in(20)) record.value.reset();
  world_.cluster.validate_record(record);
  const Offset offset = world_.cluster.append(record);
  world_.journal.trace("produces {}[{}]@{} '{:.12}' with behavior {}", record.topic, *record.partition, offset,
                       record.key.value_or("no key"), static_cast<char>(behavior));
}

bool Producer::is_partition_count_checkpointed(const std::string& topic) const {
  const int partition_count = world_.cluster.topic(topic).info.partition_count;
  const auto is_committed_checkpoint = [&](const auto& stored) {
    if (stored->record.key != ledger::checkpoint_key) return false;
    if (stored->transaction && stored->transaction->state != Transaction::State::committed) return false;
    const RecordView view{.headers = stored->headers};
    const auto checkpoint =
        ledger::decode_checkpoint(*stored->record.value + std::string{ledger::find_extensions(view)});
    const auto known = std::ranges::find(checkpoint.topics, topic, &ledger::KnownTopic::name);
    return known != checkpoint.topics.end() &&
           subscription::get_repartition(checkpoint, *known).partition_count == partition_count;
  };
  const auto& logs = world_.cluster.topic(ledger::Topics{{}, world_.history.subscription}.ledger()).logs;
  return std::ranges::all_of(logs, [&](const auto& log) {
    return std::ranges::any_of(log->records | std::views::reverse, is_committed_checkpoint);
  });
}

void Producer::grow_topic() {
  // No subscription can detect a growth that precedes its creation.
  while (world_.faults_active && world_.history.calls.empty()) world_.scheduler.sleep(50ms);
  if (world_.history.calls.empty()) return;

  const auto& topics = world_.history.topics;
  checker::TopicGrowth growth{.topic = world_.random.between(0, static_cast<int>(topics.size()) - 1)};
  const std::string& topic = topics[growth.topic];
  // Kafka keeps no history of partition counts, so only timestamps can order records around one that a shard missed.
  if (!is_partition_count_checkpointed(topic)) world_.scheduler.sleep(1ms);
  for (const auto& log : world_.cluster.topic(topic).logs) growth.end_offsets.push_back(log->bounds.end);
  const int previous_count = static_cast<int>(growth.end_offsets.size());
  const int added_count = world_.random.pick({1, 2, previous_count});
  world_.cluster.add_partitions(topic, added_count);
  world_.history.growths.push_back(std::move(growth));
  world_.journal.fault("source growth",
                       std::format("{} from {} to {} partitions", topic, previous_count, previous_count + added_count));
  for (int number = 1; number <= world_.plan.key_count; ++number)
    append_record(topic, make_key(number), HandlerBehavior::healthy);
}

}  // namespace layby::simulation
