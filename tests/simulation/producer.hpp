#pragma once

#include <optional>
#include <string>

#include "simulation/world.hpp"

namespace layby::simulation {

/// Writes the source records. It always partitions by the topic's current partition count.
class Producer {
 public:
  explicit Producer(World& world) : world_(world) {}

  /// Produces the plan's records and grows the source topics, over the fault phase.
  void produce_planned_records();
  /// To any of the subscription's topics.
  void produce_record(std::optional<std::string> key, HandlerBehavior behavior);
  /// Produces a record whose key has no other record.
  void produce_with_new_key(Partition partition, HandlerBehavior behavior);
  /// One of the plan's keys, which include none, an empty one and an oversized one.
  std::optional<std::string> draw_key();

 private:
  void append_record(std::string topic, std::optional<std::string> key, HandlerBehavior behavior);
  /// Whether every shard has committed a checkpoint with the topic's current partition count.
  [[nodiscard]] bool is_partition_count_checkpointed(const std::string& topic) const;
  void grow_topic();

  World& world_;
  int next_key_number_ = 0;
};

}  // namespace layby::simulation
