#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <stop_token>
#include <vector>

#include "core/auto_reset_event.hpp"
#include "core/mutex.hpp"
#include "ledger/messages.hpp"
#include "ledger/publisher/reservation_table.hpp"

namespace layby::ledger::publisher {

/// A request whose caller waits for the result.
struct Request {
  enum class Kind { publish, flush, scan, stop };

  Kind kind = Kind::publish;
  std::vector<MessageBody> bodies{};
  /// Held until the request has been processed, even if its caller timed out.
  ReservationTable::Reservation reservation{};
  /// Guarded by the queue's mutex.
  std::optional<bool> result{};
};

/// Everything that was queued since the last `RequestQueue::take_batch`.
struct RequestBatch {
  std::vector<std::shared_ptr<Request>> requests;
  std::set<EntryKey> changed_keys;
  std::vector<SubscriptionId> subscriptions;
  bool outbox_changed = false;
  bool scan_requested = false;
  /// True between `LedgerPublisher::start` and `stop`.
  bool running = false;
};

/// Passes requests from any thread to the publisher thread. `mutex_` is never held during a call to the ledger or the
/// link.
class RequestQueue {
 public:
  /// `capacity` is the maximum number of queued change notifications. On overflow a full scan is requested.
  explicit RequestQueue(std::size_t capacity) : capacity_(capacity) {}

  void notify_changed(const SubscriptionId& subscription, const AggregateRef& ref);
  void notify_outbox_changed();
  void add_subscription(const SubscriptionId& subscription);
  void request_scan();
  void set_running(bool running);

  /// Queues `request` and waits for its result. Returns false as soon as `is_stalled` returns true.
  bool submit(Request request, const std::function<bool()>& is_stalled);

  // For the publisher thread.
  void wait_for_requests(Duration timeout, const std::stop_token& stop) { event_.wait_for(timeout, stop); }
  RequestBatch take_batch();
  void complete(Request& request, bool result);

 private:
  /// Calls `modify(batch_)` under `mutex_`, and wakes the publisher thread.
  template <class Function>
  void update_batch(Function modify);

  const std::size_t capacity_;
  core::AutoResetEvent event_;
  core::Mutex mutex_;
  std::condition_variable completed_;
  RequestBatch batch_ LAYBY_GUARDED_BY(mutex_);
};

}  // namespace layby::ledger::publisher
