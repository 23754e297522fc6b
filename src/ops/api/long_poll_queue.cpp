#include "ops/api/long_poll_queue.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace layby::ops {

LongPollQueue::LongPollQueue(const Context& context, std::stop_token stop)
    : context_(context), stop_(std::move(stop)), thread_([this] { run(); }) {}

void LongPollQueue::add_request(LongPoll long_poll, http::Respond respond) {
  const core::Lock lock{mutex_};
  if (stop_.stop_requested()) throw HttpError(503, "ops is stopping");
  if (active_count_ + new_requests_.size() >= capacity)
    throw HttpError(503, "too many long polls are pending: retry the request");
  const Time deadline = context_.clock.now() + long_poll.timeout;
  new_requests_.push_back({std::move(long_poll), deadline, std::move(respond)});
  interrupt_.request_stop();
}

void LongPollQueue::finish() {
  if (thread_.joinable()) thread_.join();
}

void LongPollQueue::run() {
  std::vector<PendingRequest> requests;
  for (bool is_closing = false; !is_closing;) {
    std::stop_source interrupt;
    {
      const core::Lock lock{mutex_};
      is_closing = stop_.stop_requested();
      requests.append_range(std::exchange(new_requests_, {}) | std::views::as_rvalue);
      active_count_ = requests.size();
      interrupt_ = interrupt;
    }
    const Offset position = context_.view.get_position();
    const Time now = context_.clock.now();
    Time next_deadline = now + std::chrono::hours{1};
    std::vector<PendingRequest> unfinished;
    for (PendingRequest& request : requests) {
      const bool is_final = is_closing || now >= request.deadline;
      if ((std::exchange(request.polled_position, position) != position || is_final) && poll_request(request, is_final))
        continue;
      next_deadline = std::min(next_deadline, request.deadline);
      unfinished.push_back(std::move(request));
    }
    requests = std::move(unfinished);
    {
      const core::Lock lock{mutex_};
      active_count_ = requests.size();
    }
    const std::stop_callback on_stop{stop_, [&interrupt] { interrupt.request_stop(); }};
    context_.view.wait_for_position(position + 1, next_deadline - now, interrupt.get_token());
  }
}

bool LongPollQueue::poll_request(PendingRequest& request, bool is_final) const try {
  const auto result = request.long_poll.poll(is_final);
  if (result) request.respond(make_json_response(*result));
  return result || is_final;
} catch (const std::exception&) {
  request.respond(make_error_response(context_.logger));
  return true;
}

}  // namespace layby::ops
