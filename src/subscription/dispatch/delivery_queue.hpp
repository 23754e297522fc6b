#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "subscription/dispatch/call.hpp"
#include "subscription/dispatch/call_counters.hpp"
#include "subscription/dispatch/call_limiter.hpp"
#include "subscription/dispatch/shard_registry.hpp"
#include "subscription/shard/handler_history.hpp"

namespace layby::subscription {

/// The pull interface to a subscription's shards, through which every kind of handler gets its records: take up to N
/// deliveries, and complete a group of them. No two open calls have the same key. Nothing here waits for work: a
/// consumer that finds none waits for its WorkListener, and ticks when `get_next_tick` is due, and every millisecond
/// while calls start.
///
/// Thread-safe, with no lock of its own. A take or a completion acquires a shard's lock once for all its calls.
class DeliveryQueue {
 public:
  /// One consumer thread's position among the shards. It stays with a shard, whose records are in that core's cache,
  /// until the shard has no work or a tick has passed.
  class Cursor {
   public:
    /// Consumers with different values of `shard_index` start at different shards.
    explicit Cursor(std::size_t shard_index) : shard_index_(shard_index) {}

    /// Takes from the next shard that has work. With `may_wait` false, it skips the shards whose lock is held.
    TakeStatus take(CallGrant& grant, std::vector<OpenCall>& calls, bool may_wait);
    /// Follows changes of `registry`, and moves to the next shard if `tick_count` has changed.
    void refresh(const ShardRegistry& registry, std::uint64_t tick_count);
    /// Moves to the shard that has read the newest record, if any has one to probe.
    void seek_newest_record();
    [[nodiscard]] ShardExecutor& get_executor() const { return *(*executors_)[shard_index_]; }

   private:
    std::shared_ptr<const ShardRegistry::Executors> executors_;
    std::uint64_t registry_version_ = 0;
    std::uint64_t tick_count_ = 0;
    std::size_t shard_index_;
  };

  DeliveryQueue(ShardRegistry& registry, CallLimiter& limiter, CallCounters& counters, HandlerHistory& history)
      : registry_(registry), limiter_(limiter), counters_(counters), history_(history) {}

  /// Appends up to `max_count` calls of one shard to `calls`. Each must be completed exactly once.
  TakeStatus take(Cursor& cursor, int max_count, std::vector<OpenCall>& calls);
  /// Call it when `take` has returned `needs_fetch`. It may block on the broker.
  static void fetch(const Cursor& cursor) { cursor.get_executor().fetch(); }
  /// Consumes the verdicts, whose emitted records must have been validated. It notifies no listener: the caller takes
  /// again or does that.
  void complete(std::span<CallResult> results);
  /// Whether the call must be cancelled if it has not started, since another node may own its key.
  [[nodiscard]] static bool is_revoked(CallId id) { return id.executor->is_revoked(); }

  /// How many calls may start now; zero or negative if none.
  [[nodiscard]] int get_capacity() const { return limiter_.get_capacity(); }
  /// Acts on the delays and timeouts that have passed. For one thread at a time.
  TickResult tick();
  [[nodiscard]] Time get_next_tick() const;

 private:
  ShardRegistry& registry_;
  CallLimiter& limiter_;
  CallCounters& counters_;
  HandlerHistory& history_;
  std::atomic<std::uint64_t> tick_count_ = 0;
};

}  // namespace layby::subscription
