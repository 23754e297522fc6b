#include "subscription/dispatch/shard_executor.hpp"

#include <ranges>
#include <utility>

namespace layby::subscription {

ShardExecutor::ShardExecutor(Partition id, std::unique_ptr<Shard> shard, ConfirmingReader& reader, ShardSignals signals,
                             const Services& services)
    : id_(id),
      signals_(std::move(signals)),
      services_(services),
      shard_(std::move(shard)),
      cursors_(
          reader, services.clock, [&listener = services.listener] { listener.request_tick(); },
          signals_.on_source_refused) {}

template <class Mutate>
void ShardExecutor::mutate_shard(const Mutate& mutate) {
  if (failure_) return;
  try {
    mutate(*shard_);
  } catch (const std::exception&) {
    failure_ = std::current_exception();
    services_.listener.request_tick();
  }
  const Shard::Urgency urgency = shard_->get_commit_urgency();
  if ((std::exchange(signalled_urgency_, urgency) < urgency || failure_) && attached_) signals_.on_commit_needed();
}

bool ShardExecutor::read(const std::function<void(const Shard&)>& visit) {
  const core::Lock lock{mutex_};
  if (!is_running()) return false;
  visit(*shard_);
  return true;
}

bool ShardExecutor::update(const std::function<void(Shard&)>& mutate) {
  {
    const core::Lock lock{mutex_};
    if (!is_running()) return false;
    mutate_shard(mutate);
    if (failure_) return false;
    // A suspect that was skipped or erased is never called again.
    if (services_.limiter.is_isolating() && shard_->is_idle()) services_.limiter.release_suspects(id_);
  }
  services_.listener.notify_work();
  return true;
}

void ShardExecutor::rethrow_failure() {
  const core::Lock lock{mutex_};
  if (failure_) std::rethrow_exception(failure_);
}

void ShardExecutor::detach() {
  // Destroyed on this thread, because freeing a large shard on the monitor thread would delay all other shards.
  std::unique_ptr<Shard> drained_shard;
  {
    core::Lock lock{mutex_};
    attached_ = false;
    services_.limiter.release_suspects(id_);
    fetch_ended_.wait(lock, [this]() LAYBY_REQUIRES(mutex_) { return !cursors_.is_fetching(); });
    const auto cursors = cursors_.release_cursors();
    if (open_call_count_ == 0) drained_shard.swap(shard_);
    // Closing a cursor may block on the broker client.
    lock.unlock();
  }
  drained_shard.reset();
  services_.listener.request_tick();
}

TakeStatus ShardExecutor::take(CallGrant& grant, std::vector<OpenCall>& calls) {
  const core::Lock lock{mutex_};
  return take_locked(grant, calls);
}

TakeStatus ShardExecutor::try_take(CallGrant& grant, std::vector<OpenCall>& calls) {
  if (!mutex_.try_lock()) return TakeStatus::contended;
  const TakeStatus status = take_locked(grant, calls);
  mutex_.unlock();
  return status;
}

TakeStatus ShardExecutor::take_locked(CallGrant& grant, std::vector<OpenCall>& calls) {
  if (!is_running()) return TakeStatus::idle;
  if (fetches_first_ && cursors_.can_fetch(shard_->get_partitions())) return TakeStatus::needs_fetch;
  fetches_first_ = false;

  const std::size_t first_index = calls.size();
  Shard::Step step = Shard::Step::idle;
  mutate_shard([&](Shard& shard) {
    CallAllowance allowance{.probe_timer = grant.probe_timer ? &*grant.probe_timer : nullptr,
                            .started_at = services_.clock.now()};
    for (int call_count = 0, retry_count = 0; call_count < grant.call_count; ++call_count) {
      allowance.scheduled_retry = retry_count < grant.scheduled_retry_count;
      allowance.operator_retry = retry_count < grant.operator_retry_count;
      allowance.read_ahead = call_count == 0;
      std::optional<Call> call;
      step = shard.start_next_call(call, allowance);
      if (!call) break;
      if (call->queue->is_blocked()) ++retry_count;
      calls.push_back({{this, call->queue}, std::move(call->delivery)});
    }
  });

  if (calls.size() > first_index) {
    start_calls(grant, std::span{calls}.subspan(first_index));
  } else if (step == Shard::Step::idle) {
    return is_running() && cursors_.can_fetch(shard_->get_partitions()) ? TakeStatus::needs_fetch : TakeStatus::idle;
  }
  return TakeStatus::progressed;
}

void ShardExecutor::start_calls(const CallGrant& grant, std::span<OpenCall> calls) {
  call_starts_.clear();
  for (const OpenCall& call : calls) call_starts_.push_back({&call.delivery, call.id.key_queue->is_blocked()});
  services_.limiter.start_calls(grant, call_starts_);
  for (const auto& [call, start] : std::views::zip(calls, call_starts_)) call.id.key_queue->set_ticket(start.ticket);
  open_call_count_ += calls.size();
}

void ShardExecutor::fetch() {
  core::Lock lock{mutex_};
  if (!is_running()) return;
  cursors_.fetch_batch(shard_->get_partitions(), lock);
  if (!attached_) fetch_ended_.notify_all();
}

bool ShardExecutor::complete(std::span<CallResult> results) {
  const core::Lock lock{mutex_};
  if (!shard_) return true;
  call_ends_.clear();
  for (CallResult& result : results) call_ends_.push_back(prepare_call_end(result));
  if (attached_) count_verdicts(results);
  services_.limiter.end_calls(id_, call_ends_);
  open_call_count_ -= results.size();

  mutate_shard([&](Shard& shard) LAYBY_REQUIRES(mutex_) {
    for (const auto& [result, end] : std::views::zip(results, call_ends_)) {
      KeyQueue& key_queue = *result.id.key_queue;
      key_queue.set_probe_first(end.probe_first);
      // A shard that is stopping leaves a failed record to its next owner, and counts no attempt.
      if (!result.verdict) shard.stop_calling();
      shard.finish_call(key_queue, result.verdict ? std::move(*result.verdict) : retry("the call was cancelled"));
      result.id.key_queue = nullptr;
    }
  });
  for (const CallResult& result : results) {
    // Only after a failure of the shard, whose `abandon_calls` must not find these calls open.
    if (result.id.key_queue != nullptr) result.id.key_queue->mark_inactive();
  }
  return !attached_;
}

CallLimiter::CallEnd ShardExecutor::prepare_call_end(CallResult& result) {
  KeyQueue& key_queue = *result.id.key_queue;
  Verdict* verdict = result.verdict ? &*result.verdict : nullptr;
  // A handler that enforces the timeout itself, as that of commands does, can end a call before the next tick.
  if (verdict != nullptr && verdict->kind == Verdict::Kind::retry) {
    std::vector<CallTicket> timed_out;
    mutate_shard([&](Shard& shard) { shard.time_out_if_overdue(key_queue, timed_out); });
    record_timeouts(timed_out);
  }
  const bool has_timed_out = key_queue.is_timed_out();
  // A call that hung for its whole timeout before the handler crashed did not cause the crash.
  if (has_timed_out && verdict != nullptr) verdict->interrupted = false;
  return {.ticket = has_timed_out ? std::nullopt : std::optional{key_queue.get_ticket()},
          .verdict = verdict,
          .delivery = is_running() ? &key_queue.get_head_record() : nullptr,
          .parked = key_queue.is_blocked()};
}

void ShardExecutor::count_verdicts(std::span<const CallResult> results) const {
  std::uint64_t success_count = 0;
  for (const CallResult& result : results) {
    if (!result.verdict) continue;
    if (result.verdict->kind == Verdict::Kind::ok) {
      ++success_count;
    } else {
      services_.counters.add_failure(result.verdict->kind);
    }
  }
  services_.counters.add_successes(success_count);
}

void ShardExecutor::record_timeouts(std::span<const CallTicket> tickets) const {
  if (tickets.empty()) return;
  services_.limiter.time_out_calls(tickets);
  services_.counters.update_totals([&](SubscriptionCounters& totals) { totals.timeouts += tickets.size(); });
}

TickResult ShardExecutor::tick() {
  const core::Lock lock{mutex_};
  if (!shard_) return {};
  fetches_first_ = true;
  // Read first, since a tick discards the deadlines that have passed.
  const Time due_at = failure_ ? Time::max() : shard_->get_next_tick();
  std::vector<CallTicket> timed_out;
  mutate_shard([&](Shard& shard) { shard.tick(timed_out); });
  record_timeouts(timed_out);
  if (!failure_) return {due_at != Time::max() && due_at <= services_.clock.now(), shard_->get_next_tick()};

  std::vector<CallTicket> abandoned;
  shard_->abandon_calls(abandoned);
  services_.limiter.time_out_calls(abandoned);
  return {.was_due = !abandoned.empty()};
}

Time ShardExecutor::get_next_tick() {
  const core::Lock lock{mutex_};
  return shard_ && !failure_ ? shard_->get_next_tick() : Time::max();
}

std::optional<Time> ShardExecutor::find_newest_probe_timestamp() {
  const core::Lock lock{mutex_};
  return is_running() ? shard_->get_prober().get_newest_timestamp() : std::nullopt;
}

std::set<std::string> ShardExecutor::get_busy_keys() {
  const core::Lock lock{mutex_};
  return shard_ && open_call_count_ > 0 ? shard_->get_busy_keys() : std::set<std::string>{};
}

void ShardExecutor::set_blocked_keys(std::set<std::string> keys) {
  const core::Lock lock{mutex_};
  if (shard_) shard_->set_excluded_keys(std::move(keys));
}

bool ShardExecutor::release_if_drained() {
  std::unique_ptr<Shard> shard;
  const core::Lock lock{mutex_};
  if (!attached_ && open_call_count_ == 0 && !cursors_.is_fetching()) shard.swap(shard_);
  return !shard_;
}

void ShardExecutor::release_shard() {
  const core::Lock lock{mutex_};
  shard_.reset();
}

}  // namespace layby::subscription
