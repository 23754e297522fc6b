#pragma once

#include <map>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "core/mutex.hpp"
#include "ops/context.hpp"

namespace layby::ops {

/// Follows the command topic on its own thread for shards' summaries, because a summary that changes nothing is not
/// logged. Thread-safe.
class HeartbeatReader {
 public:
  explicit HeartbeatReader(const Context& context);

  /// The last time at which `shard.summary` was confirmed.
  [[nodiscard]] Time get_heartbeat_time(const Shard& shard) const;
  /// Those of the shard's latest heartbeat, unless an erasure has deleted it.
  [[nodiscard]] std::vector<SlowKey> get_slow_keys(const Shard& shard) const;

 private:
  struct Heartbeat {
    /// Without its slow keys, as in the log.
    ShardSummary summary;
    Time received_at;
    std::string record_key;
    std::vector<SlowKey> slow_keys;
  };

  void follow_commands(const std::stop_token& stop);
  void handle_record(const RecordView& record);
  void erase_slow_keys(std::string_view record_key);

  const Context& context_;
  mutable core::Mutex mutex_;
  std::map<ShardId, Heartbeat> heartbeats_ LAYBY_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace layby::ops
