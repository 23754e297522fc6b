#pragma once

#include <stop_token>
#include <thread>
#include <vector>

#include "core/mutex.hpp"
#include "http/server.hpp"
#include "ops/api/request_context.hpp"

namespace layby::ops {

/// Holds the requests that wait for a change of the view, and polls them on its own thread. Thread-safe.
class LongPollQueue {
 public:
  /// Each pending request holds a connection, and other requests need some too.
  static constexpr std::size_t capacity = 448;

  /// Once `stop` is requested, every pending request gets its final poll.
  LongPollQueue(const Context& context, std::stop_token stop);

  /// Throws HttpError with status 503 if the queue is full or stopped.
  void add_request(LongPoll long_poll, http::Respond respond);

  /// Waits until every request has its response. Requires that `stop` was requested.
  void finish();

 private:
  struct PendingRequest {
    LongPoll long_poll;
    Time deadline;
    http::Respond respond;
    /// The view's position at the latest poll.
    Offset polled_position = -1;
  };

  void run();
  /// Returns true if `request` is complete.
  bool poll_request(PendingRequest& request, bool is_final) const;

  const Context& context_;
  std::stop_token stop_;
  core::Mutex mutex_;
  std::vector<PendingRequest> new_requests_ LAYBY_GUARDED_BY(mutex_);
  std::size_t active_count_ LAYBY_GUARDED_BY(mutex_) = 0;
  /// Interrupts the thread's current wait for the view.
  std::stop_source interrupt_ LAYBY_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace layby::ops
