#include "subscription/dispatch/call_limiter.hpp"

#include <algorithm>

namespace layby::subscription {

CallGrant CallLimiter::reserve_calls(int max_count) {
  const core::Lock lock{mutex_};
  const int capacity = compute_capacity();
  if (capacity <= reserved_call_count_) return {.contended = capacity > 0};

  // A suspect can be told from its neighbours only if it is called alone, and an earlier grant may start one.
  if (crashes_.has_suspects() && reserved_call_count_ > 0) return {.contended = true};
  const int call_count = crashes_.has_suspects() ? 1 : std::min(max_count, capacity - reserved_call_count_);
  CallGrant grant{.call_count = call_count, .only_shard = crashes_.find_exclusive_shard()};
  const auto grant_retries = [&](int retry_capacity) LAYBY_REQUIRES(mutex_) {
    grant.contended = grant.contended || (retry_capacity > 0 && retry_capacity <= reserved_retry_count_);
    return std::clamp(retry_capacity - reserved_retry_count_, 0, call_count);
  };
  grant.scheduled_retry_count = grant_retries(budget_.get_scheduled_retry_capacity());
  grant.operator_retry_count = grant_retries(budget_.get_operator_retry_capacity());
  if (budget_.get_capacity() <= 0) grant.probe_timer = budget_.get_probe_timer();
  reserved_call_count_ += call_count;
  reserved_retry_count_ += grant.operator_retry_count;
  return grant;
}

void CallLimiter::start_calls(const CallGrant& grant, std::span<CallStart> calls) {
  const core::Lock lock{mutex_};
  reserved_call_count_ -= grant.call_count;
  reserved_retry_count_ -= grant.operator_retry_count;
  if (calls.empty()) return;
  if (grant.probe_timer && grant.probe_timer->get_last_probe_time() > budget_.get_probe_timer().get_last_probe_time()) {
    budget_.record_probe(grant.probe_timer->get_last_probe_time());
  }
  for (CallStart& call : calls) {
    call.ticket = budget_.start_call(call.is_retry);
    crashes_.record_call_start(*call.delivery);
  }
  last_call_was_alone_ = budget_.get_active_count() == 1;
}

void CallLimiter::end_calls(Partition shard, std::span<CallEnd> calls) {
  const core::Lock lock{mutex_};
  for (CallEnd& call : calls) {
    if (call.ticket) {
      budget_.end_call(*call.ticket, call.verdict != nullptr && call.verdict->kind == Verdict::Kind::ok);
    } else {
      budget_.end_timed_out_call();
    }
    if (call.delivery == nullptr || call.verdict == nullptr) continue;
    call.probe_first =
        crashes_.record_call_end({*call.delivery, shard, call.parked, last_call_was_alone_}, *call.verdict);
  }
}

void CallLimiter::time_out_calls(std::span<const CallTicket> tickets) {
  const core::Lock lock{mutex_};
  for (const CallTicket& ticket : tickets) budget_.time_out_call(ticket);
}

void CallLimiter::add_shard(Partition shard, const ledger::Checkpoint& checkpoint) {
  const core::Lock lock{mutex_};
  crashes_.add_shard(shard, checkpoint);
}

void CallLimiter::release_suspects(Partition shard) {
  const core::Lock lock{mutex_};
  crashes_.release_suspects(shard);
}

bool CallLimiter::is_isolating() const {
  const core::Lock lock{mutex_};
  return crashes_.is_isolating();
}

int CallLimiter::get_capacity() const {
  const core::Lock lock{mutex_};
  return compute_capacity();
}

int CallLimiter::get_open_call_count() const {
  const core::Lock lock{mutex_};
  return budget_.get_open_count();
}

bool CallLimiter::is_at_call_limit() const {
  const core::Lock lock{mutex_};
  return budget_.is_at_call_limit();
}

TickResult CallLimiter::tick() {
  const core::Lock lock{mutex_};
  const Time now = clock_.now();
  const bool was_due = compute_next_tick() <= now;
  budget_.tick();
  if (crashes_.is_isolating() && budget_.get_active_count() > 0 && get_isolation_end() <= now) crashes_.end_isolation();
  return {was_due, compute_next_tick()};
}

Time CallLimiter::get_next_tick() const {
  const core::Lock lock{mutex_};
  return compute_next_tick();
}

int CallLimiter::compute_capacity() const {
  const int capacity = budget_.get_capacity();
  if (crashes_.is_isolating()) return std::min(capacity, get_isolation_end() <= clock_.now() ? 1 : 0);
  return capacity <= 0 && budget_.allows_probe() ? 1 : capacity;
}

Time CallLimiter::compute_next_tick() const {
  const Time next_tick = std::min(crashes_.get_next_tick(), budget_.get_next_tick());
  if (!crashes_.is_isolating()) return next_tick;
  const Time isolation_end = get_isolation_end();
  return isolation_end > clock_.now() ? std::min(next_tick, isolation_end) : next_tick;
}

Time CallLimiter::get_isolation_end() const {
  const auto started_at = budget_.find_newest_call_start();
  return started_at ? *started_at + crashes_.get_isolation_factor() * budget_.get_long_call_threshold() : Time{};
}

}  // namespace layby::subscription
