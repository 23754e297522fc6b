#include "ledger/publisher/request_queue.hpp"

#include <utility>

namespace layby::ledger::publisher {

template <class Function>
void RequestQueue::update_batch(Function modify) {
  {
    const core::Lock lock{mutex_};
    modify(batch_);
  }
  event_.notify();
}

void RequestQueue::notify_changed(const SubscriptionId& subscription, const AggregateRef& ref) {
  EntryKey key{subscription, ref};
  update_batch([&](RequestBatch& batch) {
    if (batch.changed_keys.size() < capacity_) {
      batch.changed_keys.insert(std::move(key));
    } else if (!batch.changed_keys.contains(key)) {
      batch.scan_requested = true;
    }
  });
}

void RequestQueue::notify_outbox_changed() {
  update_batch([](RequestBatch& batch) { batch.outbox_changed = true; });
}

void RequestQueue::add_subscription(const SubscriptionId& subscription) {
  update_batch([&](RequestBatch& batch) { batch.subscriptions.push_back(subscription); });
}

void RequestQueue::request_scan() {
  update_batch([](RequestBatch& batch) { batch.scan_requested = true; });
}

void RequestQueue::set_running(bool running) {
  update_batch([running](RequestBatch& batch) {
    batch.scan_requested |= running && !batch.running;
    batch.running = running;
  });
}

bool RequestQueue::submit(Request request, const std::function<bool()>& is_stalled) {
  const auto queued = std::make_shared<Request>(std::move(request));
  update_batch([&](RequestBatch& batch) { batch.requests.push_back(queued); });
  core::Lock lock{mutex_};
  // A request stays queued after its caller has timed out, so callers block once the queue is over capacity.
  while (!queued->result && !(is_stalled() && batch_.requests.size() <= capacity_)) {
    completed_.wait_for(lock, std::chrono::milliseconds{50});
  }
  return queued->result.value_or(false);
}

RequestBatch RequestQueue::take_batch() {
  const core::Lock lock{mutex_};
  return std::exchange(batch_, {.running = batch_.running});
}

void RequestQueue::complete(Request& request, bool result) {
  request.reservation.reset();
  const core::Lock lock{mutex_};
  request.result = result;
  completed_.notify_all();
}

}  // namespace layby::ledger::publisher
