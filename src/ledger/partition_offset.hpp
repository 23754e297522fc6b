#pragma once

#include <compare>
#include <string>

#include <boost/describe/class.hpp>

#include "layby/record.hpp"

namespace layby::ledger {

/// A position in a topic.
struct PartitionOffset {
  std::string topic;
  Partition partition = 0;
  Offset offset = 0;

  auto operator<=>(const PartitionOffset&) const = default;
};

BOOST_DESCRIBE_STRUCT(PartitionOffset, (), (topic, partition, offset))

}  // namespace layby::ledger
