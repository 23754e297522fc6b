#include "subscription/dispatch/handler_invoker.hpp"

#include <atomic>
#include <utility>

#include "core/exception_verdict.hpp"

namespace layby::subscription {

/// The state that the copies of one Completion share.
class HandlerInvoker::AsyncCall {
 public:
  AsyncCall(HandlerInvoker& invoker, CallId id)
      : owner_(invoker.owner_), invoker_(invoker), id_(id), sampled_at_(invoker.counters_.begin_sample()) {}
  AsyncCall(const AsyncCall&) = delete;
  AsyncCall& operator=(const AsyncCall&) = delete;
  ~AsyncCall() {
    if (!completed_.test()) complete(retry("the handler dropped its completion without a verdict"));
  }

  void complete(Verdict&& verdict) {
    if (completed_.test_and_set()) return;
    const auto owner = owner_.lock();
    if (!owner) return;
    if (sampled_at_) invoker_.counters_.end_sample(*sampled_at_);
    const auto submit = [&invoker = invoker_, id = id_](Verdict&& validated) {
      CallResult result{id, std::move(validated)};
      invoker.queue_.complete({&result, 1});
      invoker.listener_.notify_work();
    };
    if (verdict.emitted.empty()) return submit(std::move(verdict));
    invoker_.output_validator_.validate_verdict_async(std::move(verdict), submit);
  }

 private:
  std::weak_ptr<void> owner_;
  HandlerInvoker& invoker_;
  CallId id_;
  std::optional<CallCounters::SteadyTime> sampled_at_;
  std::atomic_flag completed_;
};

std::optional<CallResult> HandlerInvoker::invoke(const OpenCall& call) {
  if (DeliveryQueue::is_revoked(call.id)) return CallResult{call.id};
  if (const Handler* handler = std::get_if<Handler>(&handler_)) {
    return CallResult{call.id, invoke_blocking(*handler, call.delivery)};
  }
  const auto async_call = std::make_shared<AsyncCall>(*this, call.id);
  try {
    std::get<AsyncHandler>(handler_)(call.delivery,
                                     [async_call](Verdict verdict) { async_call->complete(std::move(verdict)); });
  } catch (...) {
    async_call->complete(core::make_exception_verdict());
  }
  return std::nullopt;
}

Verdict HandlerInvoker::invoke_blocking(const Handler& handler, const Delivery& delivery) {
  const auto sampled_at = counters_.begin_sample();
  const auto call_handler = [&] {
    try {
      Verdict verdict = handler(delivery);
      if (!verdict.emitted.empty()) output_validator_.validate_verdict(verdict);
      return verdict;
    } catch (...) {
      return core::make_exception_verdict();
    }
  };
  Verdict verdict = call_handler();
  if (sampled_at) counters_.end_sample(*sampled_at);
  return verdict;
}

}  // namespace layby::subscription
