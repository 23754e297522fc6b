#pragma once

#include <memory>
#include <optional>
#include <variant>

#include "layby/delivery.hpp"
#include "subscription/dispatch/call.hpp"
#include "subscription/dispatch/call_counters.hpp"
#include "subscription/dispatch/delivery_queue.hpp"
#include "subscription/outputs/output_validator.hpp"

namespace layby::subscription {

using AnyHandler = std::variant<Handler, AsyncHandler>;

/// Owns a subscription's handler and makes single calls of it. It turns exceptions into verdicts, validates emitted
/// records, and samples call times. `invoke` is thread-safe and takes no lock of its own.
class HandlerInvoker {
 public:
  /// The references must stay valid for as long as this object does.
  HandlerInvoker(AnyHandler handler, DeliveryQueue& queue, OutputValidator& output_validator, CallCounters& counters,
                 WorkListener& listener)
      : handler_(std::move(handler)),
        queue_(queue),
        output_validator_(output_validator),
        counters_(counters),
        listener_(listener) {}

  /// Call it before `invoke`. `owner` owns this object; a Completion that outlives it does nothing.
  void set_owner(std::weak_ptr<void> owner) { owner_ = std::move(owner); }
  /// No `invoke` may be in progress or follow.
  void release_handler() { handler_ = Handler{}; }

  /// Returns the call's result, or none if the handler is asynchronous: its Completion then completes the call.
  std::optional<CallResult> invoke(const OpenCall& call);

 private:
  class AsyncCall;

  Verdict invoke_blocking(const Handler& handler, const Delivery& delivery);

  AnyHandler handler_;
  DeliveryQueue& queue_;
  OutputValidator& output_validator_;
  CallCounters& counters_;
  WorkListener& listener_;
  std::weak_ptr<void> owner_;
};

}  // namespace layby::subscription
