#pragma once

#include <cstdint>

#include "layby/delivery.hpp"
#include "subscription/shard/key_queue.hpp"

namespace layby::subscription {

/// A handler call that the shard has started. Its KeyQueue stays valid until the call is finished.
struct Call {
  KeyQueue* queue;
  Delivery delivery;
};

/// The result of one bounded attempt to start a call.
enum class StepResult : std::uint8_t {
  call_started,   ///< A call was started.
  made_progress,  ///< No call was started, but another attempt may start one.
  idle,           ///< No call can start until the shard has new input.
};

}  // namespace layby::subscription
