#include "ledger/publisher/summary_publisher.hpp"

#include <algorithm>
#include <cstdlib>
#include <string>
#include <tuple>
#include <utility>

#include "ledger/messages.hpp"

namespace layby::ledger::publisher {
namespace {

constexpr Duration refresh_interval = std::chrono::seconds{2};

bool is_same_shard(const ShardSummary& left, const ShardSummary& right) {
  return std::tie(left.subscription, left.ledger, left.shard) ==
         std::tie(right.subscription, right.ledger, right.shard);
}

/// Ops logs each summary that differs, so a small change of the lag waits for the next heartbeat.
bool is_lag_stale(std::int64_t delivered_lag, std::int64_t lag) {
  if (lag == 0) return delivered_lag != 0;
  return std::abs(lag - delivered_lag) > std::max<std::int64_t>(100, delivered_lag / 4);
}

bool is_summary_stale(const ShardSummary& delivered, const ShardSummary& current) {
  return delivered.outage != current.outage || delivered.problem != current.problem ||
         delivered.slow_keys.empty() != current.slow_keys.empty() || is_lag_stale(delivered.lag, current.lag);
}

}  // namespace

void SummaryPublisher::publish_heartbeat() {
  publish_summaries(true);
  next_heartbeat_at_ = clock_.now() + heartbeat_interval_;
}

void SummaryPublisher::publish_changed() { publish_summaries(false); }

void SummaryPublisher::publish_summaries(bool include_unchanged) {
  ledger_.try_access([&](ParkedOps& ledger) {
    std::vector<ShardSummary> summaries = read_summaries(ledger);
    std::vector<ShardSummary> due;
    for (const ShardSummary& summary : summaries) {
      if (include_unchanged || !std::ranges::contains(delivered_, summary)) due.push_back(summary);
    }
    if (send_summaries(due)) delivered_ = std::move(summaries);
  });
}

void SummaryPublisher::refresh_stale() {
  next_refresh_at_ = clock_.now() + refresh_interval;
  if (delivered_.empty()) return;
  ledger_.try_access([&](ParkedOps& ledger) {
    std::vector<ShardSummary> updated = delivered_;
    std::vector<ShardSummary> due;
    for (const ShardSummary& current : read_summaries(ledger)) {
      const auto stale = std::ranges::find_if(updated, [&](const ShardSummary& delivered) {
        return is_same_shard(delivered, current) && is_summary_stale(delivered, current);
      });
      if (stale != updated.end()) due.push_back(*stale = current);
    }
    if (send_summaries(due)) delivered_ = std::move(updated);
  });
}

std::vector<ShardSummary> SummaryPublisher::read_summaries(ParkedOps& ledger) const {
  std::vector<ShardSummary> summaries = ledger.summaries();
  for (ShardSummary& summary : summaries) summary.interval = heartbeat_interval_;
  return summaries;
}

bool SummaryPublisher::send_summaries(const std::vector<ShardSummary>& summaries) {
  // The salt gives an unchanged heartbeat a new request id.
  const std::string salt = std::to_string(clock_.now().time_since_epoch().count());
  std::vector<OpsMessage> messages;
  messages.reserve(summaries.size());
  for (const ShardSummary& summary : summaries) messages.push_back(make_system_message(summary, salt));
  return !std::ranges::contains(sender_.send(messages), false);
}

}  // namespace layby::ledger::publisher
