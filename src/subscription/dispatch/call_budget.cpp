#include "subscription/dispatch/call_budget.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace layby::subscription {
namespace {

using namespace std::chrono_literals;

// Released and timed-out calls may each hold a thread or a connection. Beyond this many, they count again.
constexpr int max_uncounted_calls = 1000;
constexpr Duration min_long_call = 500ms;
constexpr Duration min_stall = 100ms;
constexpr Duration min_latency_window = 10s;

}  // namespace

CallBudget::CallBudget(int concurrency, const Clock& clock)
    : concurrency_(concurrency), clock_(clock), now_(clock.now()), window_started_at_(now_) {}

int CallBudget::get_capacity() const {
  const int limit = has_latency_sample_ ? concurrency_ : concurrency_ - concurrency_ / 4;
  return limit - counted_call_count_ - std::max(0, released_call_count_ + timed_out_call_count_ - max_uncounted_calls);
}

bool CallBudget::allows_probe() const {
  const int reserve = has_latency_sample_ && concurrency_ > 1 ? std::max(1, concurrency_ / 4) : 0;
  return stalled_ && counted_call_count_ < concurrency_ + reserve &&
         released_call_count_ + timed_out_call_count_ < max_uncounted_calls;
}

bool CallBudget::is_at_call_limit() const {
  return get_capacity() <= 0 && released_call_count_ + timed_out_call_count_ >= max_uncounted_calls;
}

std::optional<Time> CallBudget::find_newest_call_start() const {
  const auto has_calls = [](const CallGroup& group) { return group.call_count > 0; };
  const auto newest = std::find_if(counted_groups_.rbegin(), counted_groups_.rend(), has_calls);
  return newest != counted_groups_.rend() ? std::optional{newest->started_at} : std::nullopt;
}

int CallBudget::get_retry_capacity(int share_in_quarters) const {
  if (released_call_count_ + timed_out_call_count_ >= max_uncounted_calls * share_in_quarters / 4) return 0;
  return std::max(1, concurrency_ * share_in_quarters / 4) - counted_retry_count_;
}

CallTicket CallBudget::start_call(bool is_retry) {
  const bool is_probe = get_capacity() <= 0;
  if (!std::exchange(group_is_open_, true)) counted_groups_.push_back({.started_at = clock_.now()});
  CallGroup& group = counted_groups_.back();
  ++group.call_count;
  ++counted_call_count_;
  if (is_retry) {
    ++group.retry_count;
    ++counted_retry_count_;
  }
  return {std::prev(counted_groups_.end()), is_retry, is_probe};
}

void CallBudget::end_call(const CallTicket& ticket, bool succeeded) {
  const CallGroup& group = *ticket.group;
  if (succeeded) {
    const bool ended_within_tick = group_is_open_ && &group == &counted_groups_.back();
    const Duration latency = ended_within_tick ? 0ms : clock_.now() - group.started_at;
    if (latency < get_long_call_threshold()) {
      last_success_started_at_ = std::max(last_success_started_at_, group.started_at);
    }
    latencies_.add(latency);
    latencies_changed_ = has_latency_sample_ = true;
  }
  if (ticket.is_probe) {
    probe_timer_.reset();
  } else if (!group.released) {
    made_progress_ = true;
    stalled_ = false;
  }
  remove_call(ticket);
}

void CallBudget::time_out_call(const CallTicket& ticket) {
  ++timed_out_call_count_;
  remove_call(ticket);
}

void CallBudget::remove_call(const CallTicket& ticket) {
  CallGroup& group = *ticket.group;
  --group.call_count;
  if (group.released) {
    --released_call_count_;
    if (group.call_count == 0) released_groups_.erase(ticket.group);
    return;
  }
  --counted_call_count_;
  if (ticket.is_retry) {
    --group.retry_count;
    --counted_retry_count_;
  }
  if (group.call_count == 0 && !(group_is_open_ && &group == &counted_groups_.back())) {
    counted_groups_.erase(ticket.group);
  }
}

Duration CallBudget::get_long_call_threshold() const { return std::max(min_long_call, 2 * latency_p90_); }

// Of the oldest counted group.
Time CallBudget::get_release_time() const {
  if (counted_groups_.empty()) return Time::max();
  const CallGroup& oldest = counted_groups_.front();
  const int released = released_call_count_ + oldest.call_count;
  // A small concurrency usually protects something scarce, so it is exceeded by less.
  const bool fits = released <= concurrency_ * std::max(1, concurrency_ / 4) &&
                    released + timed_out_call_count_ < max_uncounted_calls;
  return fits && last_success_started_at_ > oldest.started_at ? oldest.started_at + get_long_call_threshold()
                                                              : Time::max();
}

Time CallBudget::get_stall_time() const {
  if (stalled_ || counted_groups_.empty() || get_capacity() > 0) return Time::max();
  const Time no_progress = last_progress_at_ + std::max(min_stall, latency_p90_);
  if (released_call_count_ > 0) return no_progress;
  return std::max(no_progress, counted_groups_.front().started_at + get_long_call_threshold());
}

void CallBudget::tick() {
  now_ = clock_.now();
  if (std::exchange(group_is_open_, false) && counted_groups_.back().call_count == 0) counted_groups_.pop_back();
  if (std::exchange(made_progress_, false)) last_progress_at_ = now_;
  // Windows pass only while calls succeed, so a quiet period does not erase what is known of the handler.
  if (std::exchange(latencies_changed_, false)) {
    if (now_ - window_started_at_ >= std::max(min_latency_window, get_long_call_threshold())) {
      latencies_.rotate();
      window_started_at_ = now_;
    }
    latency_p90_ = latencies_.get_p90();
  }

  while (get_release_time() <= now_) {
    CallGroup& group = counted_groups_.front();
    group.released = true;
    counted_call_count_ -= group.call_count;
    counted_retry_count_ -= group.retry_count;
    released_call_count_ += group.call_count;
    released_groups_.splice(released_groups_.end(), counted_groups_, counted_groups_.begin());
  }
  if (get_stall_time() <= now_) {
    stalled_ = true;
    probe_timer_.start(now_);
  }
}

Time CallBudget::get_next_tick() const {
  const Time next_probe = get_capacity() <= 0 && allows_probe() ? probe_timer_.get_next_due_time(now_) : Time::max();
  return std::min({get_release_time(), get_stall_time(), next_probe});
}

}  // namespace layby::subscription
