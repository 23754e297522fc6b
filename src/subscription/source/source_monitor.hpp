#pragma once

#include <map>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "subscription/node/context.hpp"

namespace layby::subscription {

/// Requests the metadata of the source `topic`, with the bounds of the partitions of `shard`.
TopicMetadata fetch_topic_metadata(const SubscriptionContext& context, const std::string& topic, Partition shard);

/// Periodically passes the source topics' metadata to the shards, logs their problems, and stops the node if one of the
/// subscription's own topics is deleted. All state belongs to `thread_`.
class SourceMonitor {
 public:
  /// `wakeup` is notified when reading a source partition fails.
  SourceMonitor(const SubscriptionContext& context, core::AutoResetEvent& wakeup);

 private:
  void update_shards();
  void check_own_topics();

  const SubscriptionContext& context_;
  std::vector<std::optional<std::string>> problems_;
  bool own_topic_was_missing_ = false;
  std::jthread thread_;
};

}  // namespace layby::subscription
