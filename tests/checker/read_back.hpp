#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "checker/history.hpp"
#include "layby/delivery.hpp"

namespace layby::checker {

/// Of the key, value and headers.
std::uint64_t compute_digest(const Record& record);

/// Adds to `history.stored` all that was committed since the last call, also after one that threw BrokerError. Calls
/// that are closer together than `broker::compaction_lag` miss nothing, which lets the checker verify every commit.
void read_back(broker::Backend& backend, History& history);

/// Returns the body of a GET, such as "/v1/status", or throws.
using OpsGet = std::function<std::string(const std::string& target)>;

OpsReport read_ops(const OpsGet& get, const SubscriptionId& subscription, bool nodes_running = true);

/// Throws ConfigError if the topic is not among the history's.
SourcePosition get_position(const History& history, std::string_view topic, Partition partition, Offset offset);

/// What a handler emits so that the checker can tell which call it came from.
Record make_output(const Delivery& delivery, std::string output);

}  // namespace layby::checker
