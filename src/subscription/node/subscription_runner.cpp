#include "subscription/node/subscription_runner.hpp"

#include <algorithm>

namespace layby::subscription {
namespace {

int count_source_partitions(const SubscriptionContext& context) {
  int partition_count = 0;
  for (const std::string& topic : context.options.topics) {
    partition_count += context.node.backend.find_topic(topic).value_or(broker::TopicInfo{}).partition_count;
  }
  return partition_count;
}

}  // namespace

SubscriptionRunner::SubscriptionRunner(SubscriptionContext context, Elector& elector,
                                       core::AutoResetEvent& holders_changed)
    : context_(std::move(context)),
      commands_end_(
          context_.node.backend.get_bounds({context_.topics.commands(), 0}, broker::Isolation::committed).end),
      sources_(context_,
               context_.node.backend.create_reader({.eager = true, .cursor_count = count_source_partitions(context_)}),
               source_wakeup_),
      control_reader_(context_.node.backend.create_reader({})),
      mirror_(context_, source_wakeup_),
      readiness_(context_, holders_changed),
      failures_(context_, holders_changed),
      commands_(context_, *control_reader_, commands_wakeup_),
      source_monitor_(context_, source_wakeup_) {
  for (Partition id = 0; id < context_.manifest.shard_count; ++id) {
    shards_.emplace_back(context_, id, elector.campaign(Role{context_.topics.shard_role(id)}, Candidacy::withdrawn),
                         ShardLinks{sources_, mirror_, commands_wakeup_, source_wakeup_, repartition_wakeup_},
                         failures_);
  }
  membership_.emplace(context_, *control_reader_, shards_, readiness_, failures_, holders_changed);
  status_.emplace(context_, *membership_, failures_);
}

void SubscriptionRunner::request_stop() {
  status_->request_stop();
  for (ShardOwner& shard : shards_) shard.request_stop();
  membership_->leave();
}

std::vector<ShardSummary> SubscriptionRunner::join() {
  std::vector<ShardSummary> summaries;
  for (ShardOwner& shard : shards_) {
    if (auto summary = shard.join()) summaries.push_back(std::move(*summary));
  }
  return summaries;
}

std::vector<ShardSummary> SubscriptionRunner::make_final_summaries() {
  if (!membership_->is_broker_reachable()) return {};
  std::vector<ShardSummary> summaries = get_unowned_summaries();
  for (ShardOwner& shard : shards_) {
    auto summary = shard.get_final_summary();
    if (summary && std::ranges::count(summaries, summary->shard, &ShardSummary::shard) == 0) {
      summaries.push_back(add_node_status(std::move(*summary)));
    }
  }
  for (ShardSummary& summary : summaries) summary.stopped = true;
  return summaries;
}

ShardSummary SubscriptionRunner::add_node_status(ShardSummary summary) const {
  readiness_.add_outage(summary);
  status_->add_unread_lag(summary);
  return summary;
}

bool SubscriptionRunner::is_idle() {
  // A shard's last commit may release a key that waits in another shard.
  return are_shards_idle() && repartition_monitor_.synchronize() && are_shards_idle();
}

bool SubscriptionRunner::are_shards_idle() {
  for (Partition id = 0; id < context_.manifest.shard_count; ++id) {
    bool is_idle = false;
    const bool is_owned = context_.dispatcher.read_shard(
        id, [&](const Shard& shard) { is_idle = shard.is_idle() && shard.get_next_command() >= commands_end_; });
    if (is_owned ? !is_idle : !is_finished_elsewhere(id)) return false;
  }
  return true;
}

bool SubscriptionRunner::is_finished_elsewhere(Partition shard) {
  if (!membership_->is_held_elsewhere(shard)) return false;
  std::vector<broker::TopicPartition> partitions;
  for (const auto& [partition, end] : context_.end_offsets) {
    if (context_.get_shard_map().get_shard(partition.partition) == shard) partitions.push_back(partition);
  }
  try {
    auto mirrored = context_.node.backend.get_group_offsets(context_.options.group, partitions);
    return std::ranges::all_of(partitions, [&](const auto& partition) {
      const Offset end = context_.end_offsets.at(partition);
      return mirrored[partition].offset >= end &&
             (end == 0 || !ledger::is_foreign_offset(mirrored[partition], context_.manifest.uuid));
    });
  } catch (const BrokerError&) {
    return false;
  }
}

std::vector<ShardSummary> SubscriptionRunner::get_summaries() {
  std::vector<ShardSummary> summaries;
  for (ShardOwner& shard : shards_) {
    if (auto summary = shard.get_summary()) summaries.push_back(add_node_status(std::move(*summary)));
  }
  return summaries;
}

}  // namespace layby::subscription
