#pragma once

#include <cstdint>
#include <optional>

#include "layby/delivery.hpp"

/// The values that cross the pull interface, DeliveryQueue.
namespace layby::subscription {

class KeyQueue;
class ShardExecutor;

/// Identifies an open call. Both pointers are valid until the call is completed.
struct CallId {
  ShardExecutor* executor = nullptr;
  KeyQueue* key_queue = nullptr;
};

/// A delivery that has been taken. It holds a slot of the concurrency budget, and its timeout is running.
struct OpenCall {
  CallId id;
  Delivery delivery;
};

struct CallResult {
  CallId id;
  /// None if the call was cancelled before it reached the handler.
  std::optional<Verdict> verdict{};
};

enum class TakeStatus : std::uint8_t {
  progressed,   ///< Calls were taken, or records were passed over. Take again.
  needs_fetch,  ///< A source partition has a batch to read. Fetch it, then take again.
  contended,    ///< Nothing was taken because of a concurrent take. There may be work, and no notification follows.
  idle,         ///< No call can start until the next notification.
};

struct TickResult {
  /// Whether a deadline had passed, so that a take may now succeed.
  bool was_due = false;
  Time next_tick = Time::max();
};

/// How shards wake the consumer of a DeliveryQueue. Any thread may call it, also with a shard's lock held.
class WorkListener {
 public:
  virtual ~WorkListener() = default;
  /// A take may now succeed.
  virtual void notify_work() = 0;
  /// The same, and a tick is due. It starts no thread, so a broker client's callback may call it.
  virtual void request_tick() = 0;
};

}  // namespace layby::subscription
