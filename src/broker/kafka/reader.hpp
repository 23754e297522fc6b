#pragma once

#include <memory>

#include "broker/backend.hpp"
#include "broker/kafka/cluster.hpp"

namespace layby::broker::kafka {

std::unique_ptr<Reader> make_reader(std::shared_ptr<Cluster> cluster, const ReaderOptions& options);

}  // namespace layby::broker::kafka
