#include "layby/broker.hpp"

#include "broker/backend.hpp"

namespace layby {

bool Broker::create_topic(const std::string& name, int partitions) const {
  return backend_->create_topic({.name = name, .partition_count = partitions});
}

const Names& Broker::names() const { return backend_->get_names(); }

void Broker::produce(std::span<const Record> records) const { backend_->append(records); }

}  // namespace layby
