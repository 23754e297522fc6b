#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "core/mutex.hpp"
#include "subscription/dispatch/adaptive_mutex.hpp"
#include "subscription/dispatch/call.hpp"
#include "subscription/dispatch/call_counters.hpp"
#include "subscription/dispatch/call_limiter.hpp"
#include "subscription/shard/shard.hpp"
#include "subscription/source/source_cursors.hpp"

namespace layby::subscription {

/// What connects a shard to its owner. The callbacks run under the shard's lock, and never after `detach`.
struct ShardSignals {
  /// The shard needs a commit, or has failed.
  std::function<void()> on_commit_needed;
  std::function<void()> on_source_refused;
  /// Once it fires, calls that were taken and have not started are cancelled.
  std::stop_token deposed{};
};

/// Owns one Shard and its source cursors for one term, and is the lock around them. Workers take and complete calls,
/// the monitor ticks, and other threads read and update the shard through a ShardHandle.
///
/// Thread-safe. No thread holds two executors' locks. The locks of the CallLimiter, the CallCounters and the
/// HandlerHistory are acquired under `mutex_`. A shard that throws has failed, and is not called again.
class ShardExecutor {
 public:
  /// What the executors of a subscription share.
  struct Services {
    const Clock& clock;
    CallLimiter& limiter;
    CallCounters& counters;
    WorkListener& listener;
  };

  ShardExecutor(Partition id, std::unique_ptr<Shard> shard, ConfirmingReader& reader, ShardSignals signals,
                const Services& services);

  [[nodiscard]] Partition get_id() const { return id_; }
  [[nodiscard]] bool is_attached() const { return attached_; }
  /// Whether another node may be calling this shard's keys.
  [[nodiscard]] bool is_revoked() const { return !attached_ || signals_.deposed.stop_requested(); }

  // See ShardHandle.
  bool read(const std::function<void(const Shard&)>& visit);
  bool update(const std::function<void(Shard&)>& mutate);
  void rethrow_failure();
  void detach();

  /// Appends up to `grant.call_count` calls to `calls`. If it appends any, it has passed `grant` to the limiter.
  TakeStatus take(CallGrant& grant, std::vector<OpenCall>& calls);
  /// The same, but returns `contended` instead of waiting for the lock.
  TakeStatus try_take(CallGrant& grant, std::vector<OpenCall>& calls);
  /// Reads one batch from the broker, with the lock released meanwhile.
  void fetch();
  /// All of `results` must be this shard's. Once the last call of a detached executor is complete, it may be destroyed.
  /// Returns whether it is detached.
  bool complete(std::span<CallResult> results);

  /// Acts on the delays and timeouts that have passed.
  TickResult tick();
  [[nodiscard]] Time get_next_tick();
  /// The timestamp of the newest record that a probe could try.
  [[nodiscard]] std::optional<Time> find_newest_probe_timestamp();

  /// The keys with an open call.
  [[nodiscard]] std::set<std::string> get_busy_keys();
  /// Calls none of `keys`, which have an open call in an earlier term.
  void set_blocked_keys(std::set<std::string> keys);

  /// Destroys the shard if it is detached and has no open call. Returns whether it is destroyed.
  bool release_if_drained();
  /// Destroys the shard, which must be detached. Later completions do nothing.
  void release_shard();

 private:
  [[nodiscard]] bool is_running() const LAYBY_REQUIRES(mutex_) { return attached_ && !failure_; }
  /// Runs `mutate` unless the shard has failed, stores what it throws, and signals the owner if needed.
  template <class Mutate>
  void mutate_shard(const Mutate& mutate) LAYBY_REQUIRES(mutex_);
  TakeStatus take_locked(CallGrant& grant, std::vector<OpenCall>& calls) LAYBY_REQUIRES(mutex_);
  void start_calls(const CallGrant& grant, std::span<OpenCall> calls) LAYBY_REQUIRES(mutex_);
  CallLimiter::CallEnd prepare_call_end(CallResult& result) LAYBY_REQUIRES(mutex_);
  void count_verdicts(std::span<const CallResult> results) const;
  void record_timeouts(std::span<const CallTicket> tickets) const;

  const Partition id_;
  const ShardSignals signals_;
  const Services services_;

  AdaptiveMutex mutex_;
  /// Written under `mutex_`.
  std::atomic<bool> attached_ = true;
  /// Null once released.
  std::unique_ptr<Shard> shard_ LAYBY_GUARDED_BY(mutex_);
  SourceCursors cursors_ LAYBY_GUARDED_BY(mutex_);
  std::condition_variable fetch_ended_;
  std::exception_ptr failure_ LAYBY_GUARDED_BY(mutex_);
  Shard::Urgency signalled_urgency_ LAYBY_GUARDED_BY(mutex_) = Shard::Urgency::none;
  /// Includes those that have timed out.
  std::size_t open_call_count_ LAYBY_GUARDED_BY(mutex_) = 0;
  /// Set by each tick, so that a partition whose batch has ended does not wait until the others' have too.
  bool fetches_first_ LAYBY_GUARDED_BY(mutex_) = false;
  /// Buffers for the limiter's arguments.
  std::vector<CallLimiter::CallStart> call_starts_ LAYBY_GUARDED_BY(mutex_);
  std::vector<CallLimiter::CallEnd> call_ends_ LAYBY_GUARDED_BY(mutex_);
};

}  // namespace layby::subscription
