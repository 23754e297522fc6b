#include "subscription/source/source_monitor.hpp"

#include <utility>

#include "subscription/node/setup.hpp"

namespace layby::subscription {

using namespace std::chrono_literals;

TopicMetadata fetch_topic_metadata(const SubscriptionContext& context, const std::string& topic, Partition shard) {
  broker::Backend& backend = context.node.backend;
  TopicMetadata metadata{
      .name = topic,
      .requested_at = context.node.clock.now(),
      .commands_end = backend.get_bounds({context.topics.commands(), 0}, broker::Isolation::uncommitted).end,
      .info = backend.find_topic(topic)};
  while (metadata.info) {
    const auto partitions = context.get_shard_map().get_partitions(shard, metadata.info->partition_count);
    metadata.bounds = backend.get_partition_bounds(topic, partitions, broker::Isolation::uncommitted);
    // The bounds count as written under `info` only if that still holds after them.
    const broker::TopicInfo previous_info = *std::exchange(metadata.info, backend.find_topic(topic));
    if (metadata.info && metadata.info->id == previous_info.id &&
        metadata.info->partition_count == previous_info.partition_count)
      break;
    metadata.bounds.clear();
  }
  return metadata;
}

SourceMonitor::SourceMonitor(const SubscriptionContext& context, core::AutoResetEvent& wakeup)
    : context_(context), problems_(context.manifest.shard_count), thread_([this, &wakeup](const std::stop_token& stop) {
        const Duration interval = std::min<Duration>(context_.node.options.lease / 2, 5s);
        context_.run_with_retry("check its topics", stop, [&] {
          // The pause keeps a persistent read error from becoming a busy loop.
          if (wakeup.wait_for(interval, stop)) core::sleep_for(200ms, stop);
          if (stop.stop_requested()) return;
          check_own_topics();
          update_shards();
        });
      }) {}

void SourceMonitor::update_shards() {
  for (Partition id = 0; id < context_.manifest.shard_count; ++id) {
    Term term;
    std::optional<std::string> problem;
    if (!context_.dispatcher.read_shard(id, [&](const Shard& shard) {
          term = shard.get_term();
          problem = shard.get_summary().problem;
        })) {
      continue;
    }
    if (problem != std::exchange(problems_[id], problem)) {
      if (problem) context_.node.log.error("{} shard {}: {}", context_.id.text(), id, *problem);
      context_.node.publisher.notify_outbox_changed();
    }
    for (const std::string& topic : context_.options.topics) {
      const TopicMetadata metadata = fetch_topic_metadata(context_, topic, id);
      context_.dispatcher.update_shard(id, [&](Shard& shard) {
        if (shard.get_term() == term) shard.observe(metadata);
      });
    }
  }
}

// Throws only at the second consecutive failure, since one broker's metadata can lag.
void SourceMonitor::check_own_topics() {
  try {
    subscription::check_own_topics(context_.node.backend, context_.id, context_.manifest);
    own_topic_was_missing_ = false;
  } catch (const IntegrityError&) {
    if (std::exchange(own_topic_was_missing_, true)) throw;
  }
}

}  // namespace layby::subscription
