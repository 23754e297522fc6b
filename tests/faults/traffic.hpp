#pragma once

#include <cstdint>
#include <stop_token>
#include <string>

#include "layby/broker.hpp"

namespace layby::faults {

/// Produces orders, a few of them bad, at `rate` a second until it is stopped.
void produce_orders(const Broker& broker, const std::string& topic, int rate, std::uint64_t seed,
                    const std::stop_token& stop);

}  // namespace layby::faults
