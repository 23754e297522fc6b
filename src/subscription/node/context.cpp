#include "subscription/node/context.hpp"

#include "core/backoff.hpp"

namespace layby::subscription {

std::unique_lock<std::mutex> LargeReadLimiter::acquire_lock(broker::Bounds range, const std::stop_token& stop) {
  std::unique_lock<std::mutex> lock{mutex_, std::defer_lock};
  while (range.end - range.start > 50'000 && !lock.try_lock() && core::sleep_for(Duration{5}, stop)) {
  }
  return lock;
}

void SubscriptionContext::run_with_retry(std::string_view activity, const std::stop_token& stop,
                                         const std::function<void()>& body) const {
  using namespace std::chrono_literals;
  for (int failure_count = 0; !stop.stop_requested();) {
    try {
      body();
      failure_count = 0;
    } catch (const BrokerError& error) {
      if (failure_count == 0)
        node.log.warning("{}: cannot {}, and keeps trying: {}", id.text(), activity, error.what());
      core::sleep_for(core::compute_backoff(50ms, 1s, failure_count++), stop);
    } catch (const std::exception&) {
      return node.stop_with_error(std::current_exception());
    }
  }
}

}  // namespace layby::subscription
