#include "ops/readers/heartbeat_reader.hpp"

#include <algorithm>
#include <utility>

#include "broker/partition_follower.hpp"
#include "core/auto_reset_event.hpp"

namespace layby::ops {

using namespace std::chrono_literals;

HeartbeatReader::HeartbeatReader(const Context& context)
    : context_(context), thread_([this](const std::stop_token& stop) {
        do {
          try {
            follow_commands(stop);
          } catch (const Error& error) {
            context_.logger.debug("ops cannot read heartbeats, and will retry: {}", error.what());
          }
        } while (core::sleep_for(2s, stop));
      }) {}

Time HeartbeatReader::get_heartbeat_time(const Shard& shard) const {
  const core::Lock lock{mutex_};
  const auto heartbeat = heartbeats_.find(shard.get_id());
  const bool matches_summary = heartbeat != heartbeats_.end() && heartbeat->second.summary == shard.summary;
  return matches_summary ? std::max(heartbeat->second.received_at, shard.last_heartbeat_at) : shard.last_heartbeat_at;
}

std::vector<SlowKey> HeartbeatReader::get_slow_keys(const Shard& shard) const {
  const core::Lock lock{mutex_};
  const auto heartbeat = heartbeats_.find(shard.get_id());
  if (heartbeat == heartbeats_.end() || shard.is_unresponsive || heartbeat->second.summary.stamp < shard.summary.stamp)
    return {};
  return heartbeat->second.slow_keys;
}

void HeartbeatReader::erase_slow_keys(std::string_view record_key) {
  const core::Lock lock{mutex_};
  for (auto& [shard, heartbeat] : heartbeats_) {
    if (heartbeat.record_key == record_key) heartbeat.slow_keys.clear();
  }
}

void HeartbeatReader::follow_commands(const std::stop_token& stop) {
  const broker::TopicPartition& commands = context_.topics.commands;
  const auto reader = context_.backend.create_reader({});
  const Offset end = context_.backend.get_bounds(commands, broker::Isolation::committed).end;
  const auto apply_batch = [this](const broker::Batch& batch) {
    for (const RecordView& record : batch.records) handle_record(record);
  };
  broker::PartitionFollower{*reader, commands, end}.follow(apply_batch, stop);
}

void HeartbeatReader::handle_record(const RecordView& record) try {
  if (!record.key.value_or("").starts_with("summary/")) return;
  if (!record.value) return erase_slow_keys(*record.key);
  const Command command = decode_command(record);
  const auto* summary = std::get_if<ShardSummary>(&std::get<OpsMessage>(command).body);
  if (summary == nullptr) return;
  const Time now = context_.clock.now();
  const ShardId shard{summary->subscription, summary->ledger, summary->shard};
  Heartbeat heartbeat{*summary, now, std::string{*record.key}, summary->slow_keys};
  heartbeat.summary.slow_keys.clear();
  const core::Lock lock{mutex_};
  if (heartbeats_.insert_or_assign(shard, std::move(heartbeat)).second) {
    // After this time the log has the shard as silent, with the time of its last heartbeat.
    std::erase_if(heartbeats_, [&](const auto& item) {
      return now - item.second.received_at > 1h + 3 * item.second.summary.interval;
    });
  }
} catch (const FormatError&) {  // NOLINT(bugprone-empty-catch)
  // The leader logs it.
}

}  // namespace layby::ops
