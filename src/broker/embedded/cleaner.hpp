#pragma once

#include <stop_token>

#include "broker/embedded/store.hpp"
#include "layby/clock.hpp"

namespace layby::broker::embedded {

/// Applies retention and compaction where they are due. It uses short transactions, so it can be interrupted at any
/// point, and several processes can run it concurrently.
void clean_partitions(Store& store, Time now, const std::stop_token& stop = {});

}  // namespace layby::broker::embedded
