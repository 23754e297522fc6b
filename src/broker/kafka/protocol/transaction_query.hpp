#pragma once

#include <optional>
#include <span>
#include <string>

#include "broker/inspector.hpp"
#include "broker/kafka/cluster.hpp"

namespace layby::broker::kafka {

/// Sends DescribeTransactions to the role's coordinator, which it finds through any of `brokers`.
std::optional<Transaction> describe_transaction(Cluster& cluster, std::span<const Endpoint> brokers,
                                                const std::string& role);

}  // namespace layby::broker::kafka
