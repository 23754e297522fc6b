#pragma once

#include <map>
#include <string>

#include "broker/backend.hpp"

namespace layby::broker::kafka {

/// A topic's properties, by Kafka's names.
using TopicConfig = std::map<std::string, std::string>;

/// The properties of a new topic, besides those in durability.hpp. The rest is left to the broker's defaults.
TopicConfig make_topic_config(const TopicSpec& spec);

/// Returns max(default.replication.factor, min(3, `broker_count`)). Kafka's default is 1 on a cluster of any size.
int get_safe_replication_factor(const TopicConfig& broker_config, int broker_count);

/// Throws RefusedError if a property that it needs is missing.
TopicSettings parse_topic_settings(const TopicConfig& config);

}  // namespace layby::broker::kafka
