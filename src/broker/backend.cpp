#include "broker/backend.hpp"

namespace layby::broker {

std::vector<Partition> make_partition_numbers(int count, Partition first, int step) {
  std::vector<Partition> numbers;
  for (Partition number = first; number < count; number += step) numbers.push_back(number);
  return numbers;
}

PartitionBounds Backend::get_partition_bounds(const std::string& topic, std::span<const Partition> partitions,
                                              Isolation isolation) {
  PartitionBounds partition_bounds;
  for (const Partition number : partitions) partition_bounds[number] = get_bounds({topic, number}, isolation);
  return partition_bounds;
}

}  // namespace layby::broker
