#pragma once

#include "broker/backend.hpp"
#include "cli/plan/finding.hpp"
#include "cli/plan/kafka_tools.hpp"

namespace layby::cli {

struct TopicState {
  KafkaTools::Settings settings;
  int replication_factor = 1;
  /// The number of brokers in the cluster.
  int broker_count = 1;
};

/// Returns a finding for each setting that is weaker than the one that layby would create the topic with.
Findings validate_topic(const broker::TopicSpec& spec, const TopicState& actual, const KafkaTools& tools);

}  // namespace layby::cli
