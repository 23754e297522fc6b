#pragma once

#include <optional>
#include <string>

/// Administrative changes to the test Kafka. The broker applies each change a moment after the call returns.
namespace layby::subscription {

void set_topic_config(const std::string& topic, const std::string& name, const std::string& value);

/// None removes the quota.
void set_produce_quota(const std::string& client_id, std::optional<double> bytes_per_second);

}  // namespace layby::subscription
