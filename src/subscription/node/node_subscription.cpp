#include "subscription/node/node_subscription.hpp"

namespace layby::subscription {

void NodeSubscription::attach_runner(SubscriptionRunner& runner) {
  const core::Lock lock{mutex_};
  runner_ = &runner;
}

void NodeSubscription::detach_runner(std::vector<ShardSummary> summaries) {
  const core::Lock lock{mutex_};
  summaries_at_stop_ = std::move(summaries);
  runner_ = nullptr;
}

void NodeSubscription::set_final_summaries(std::vector<ShardSummary> summaries) {
  const core::Lock lock{mutex_};
  final_summaries_ = std::move(summaries);
}

std::vector<ShardSummary> NodeSubscription::get_owned_summaries() const {
  const core::Lock lock{mutex_};
  return runner_ != nullptr ? runner_->get_summaries() : std::vector<ShardSummary>{};
}

std::vector<ShardSummary> NodeSubscription::get_unowned_summaries() const {
  const core::Lock lock{mutex_};
  return runner_ != nullptr ? runner_->get_unowned_summaries() : final_summaries_;
}

void NodeSubscription::add_counts(Counts& counts) const {
  counts.handled += dispatcher_->get_totals().ok;
  const core::Lock lock{mutex_};
  for (const ShardSummary& summary : runner_ != nullptr ? runner_->get_summaries() : summaries_at_stop_) {
    counts.parked += summary.entries;
    counts.held += summary.held;
  }
}

SubscriptionMetrics NodeSubscription::get_metrics(bool stopping) const {
  SubscriptionMetrics metrics{.subscription = id_,
                              .unready = stopping ? "the node is stopping" : "the node is starting",
                              .totals = dispatcher_->get_totals(),
                              .open_calls = dispatcher_->get_open_call_count()};
  // A retired subscription must not keep the node's other subscriptions from being ready.
  if (retired_ && !stopping) metrics.unready.reset();
  const core::Lock lock{mutex_};
  if (runner_ == nullptr) return metrics;
  if (!stopping) metrics.unready = runner_->get_unready_reason();
  metrics.shards = runner_->get_shard_count();
  for (const ShardSummary& shard : runner_->get_summaries()) {
    ++metrics.shards_owned;
    if (shard.paused) ++metrics.shards_paused;
    if (shard.outage) ++metrics.shards_in_outage;
    if (shard.problem) ++metrics.shards_with_problem;
    metrics.parked += shard.entries;
    metrics.held += shard.held;
    metrics.lag += shard.lag;
  }
  return metrics;
}

}  // namespace layby::subscription
