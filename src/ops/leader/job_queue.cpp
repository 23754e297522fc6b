#include "ops/leader/job_queue.hpp"

#include <algorithm>
#include <chrono>
#include <ranges>

namespace layby::ops {
namespace {

/// An entry is late when it has been pending for this much longer than the median latency.
constexpr Duration probe_delay = std::chrono::milliseconds{100};
/// A probe is sent again after this time, in case its answer was lost.
constexpr Duration probe_timeout = std::chrono::minutes{1};

}  // namespace

void JobQueue::refill(std::optional<std::uint32_t> rate, Time now) {
  const auto unread_count = std::ranges::count(pending_ | std::views::values, false, &PendingEntry::is_read);
  allowance_ = pacer_.get_allowance(rate, {pending_.size(), static_cast<std::uint64_t>(unread_count)}, now);
}

void JobQueue::consume_allowance() {
  --allowance_;
  pacer_.record_send();
}

void JobQueue::add_pending(std::uint64_t index, const ActionRecord& action) {
  const auto& parking = action.request->ref->parking;
  pending_.emplace(index, PendingEntry{parking.transform([](const Parking& value) { return value.shard; }), action.at});
}

void JobQueue::record_answer(std::uint64_t index, Time now) {
  if (const auto entry = pending_.extract(index)) pacer_.record_answer(now - entry.mapped().sent_at);
}

std::vector<std::uint64_t> JobQueue::get_pending_indexes() const {
  return pending_ | std::views::keys | std::ranges::to<std::vector>();
}

void JobQueue::send_probes(Aggregate& aggregate, const Router& router, Time now) {
  // During an outage the shards read commands, but the calls would wait for the handler and then start at once.
  const auto has_outage = [](const Shard& shard) { return !shard.retired && shard.summary.outage; };
  if (std::ranges::any_of(aggregate.shards().get_shards(subscription_) | std::views::values, has_outage)) return;

  std::erase_if(probes_, [&](const auto& probe) { return now - probe.second.sent_at >= probe_timeout; });
  const Time late_before = now - pacer_.get_latency() - probe_delay;
  for (const PendingEntry& entry : pending_ | std::views::values) {
    if (!entry.shard || entry.is_read || entry.sent_at > late_before || probes_.contains(*entry.shard)) continue;
    auto id = aggregate.actions().send_probe(subscription_, *entry.shard, router);
    if (!id) return;
    probes_.emplace(*entry.shard, Probe{std::move(*id), now});
  }
}

void JobQueue::record_probe_answer(const Answer& answer) {
  const auto probe = probes_.find(answer.shard);
  if (answer.subscription != subscription_ || probe == probes_.end() || probe->second.id != answer.action) return;
  for (PendingEntry& entry : pending_ | std::views::values) {
    if (entry.shard == answer.shard && entry.sent_at <= probe->second.sent_at) entry.is_read = true;
  }
  probes_.erase(probe);
}

}  // namespace layby::ops
