#include "election/driver.hpp"

#include <utility>

#include "broker/validation.hpp"
#include "election/errors.hpp"
#include "election/run_unlocked.hpp"
#include "election/transactional_id_check.hpp"

namespace layby::election {
namespace {

std::size_t sum_record_bytes(std::span<const Record> records) {
  std::size_t size_bytes = 0;
  for (const Record& record : records) size_bytes += broker::get_record_bytes(record);
  return size_bytes;
}

}  // namespace

ElectionDriver::ElectionDriver(std::shared_ptr<ElectorContext> context, const Role& role)
    : context_(std::move(context)),
      role_(role),
      state_machine_(
          role, context_->options.member, ElectionTiming{context_->options.lease},
          context_->options.check_transactional_id && broker::find_inspector(*context_->broker.backend()) != nullptr,
          core::Logger{[this](LogLevel level, std::string_view line) LAYBY_REQUIRES(mutex_) {
            log_lines_.emplace_back(level, line);
            changed_.notify_all();
          }}) {}

Time ElectionDriver::advance_time() {
  const Time now = context_->clock.now();
  state_machine_.check_deadlines(now);
  return now;
}

void ElectionDriver::notify_change(core::Lock& lock) {
  changed_.notify_all();
  context_->timer_event.notify();
  if (!state_machine_.is_acquiring_epoch()) epoch_stop_.request_stop();
  if (active_term_ && !state_machine_.is_leading(active_term_->term)) signal_term_end(lock);
}

void ElectionDriver::signal_term_end(core::Lock& lock) {
  if (!active_term_ || active_term_->ended.stop_requested()) return;
  std::stop_source ended = active_term_->ended;
  run_unlocked(lock, [&ended] { ended.request_stop(); });
  changed_.notify_all();
}

Failure ElectionDriver::classify_error(const std::exception& error) {
  const bool fenced = get_error_code(error) == ErrorCode::fenced;
  if (fenced) {
    context_->topic_check_requested = true;
    context_->follower_event.notify();
  }
  return {fenced, error.what(), get_error_code(error) == ErrorCode::refused};
}

void ElectionDriver::run() {
  core::Lock lock{mutex_};
  while (!state_machine_.is_finished()) {
    const Time now = advance_time();
    if (!log_lines_.empty()) {
      flush_log(lock);
    } else if (auto effect = state_machine_.next_effect(now, SystemClock{}.now())) {
      if (std::holds_alternative<AcquireEpoch>(*effect)) epoch_stop_ = {};
      // The effect can add a deadline, which the timer thread must see before this thread blocks.
      notify_change(lock);
      execute_effect(std::move(*effect), lock);
      notify_change(lock);
    } else if (const auto deadline = state_machine_.get_next_deadline(now)) {
      changed_.wait_for(lock, *deadline - now);
    } else {
      changed_.wait(lock);
    }
  }
  flush_log(lock);
}

void ElectionDriver::flush_log(core::Lock& lock) {
  const auto lines = std::exchange(log_lines_, {});
  run_unlocked(lock, [&] {
    for (const auto& [level, line] : lines) {
      if (context_->log.get_sink()) context_->log.get_sink()(level, line);
    }
  });
}

void ElectionDriver::execute_effect(Effect effect, core::Lock& lock) {
  broker::Backend& backend = *context_->broker.backend();
  const auto set_destination = [&, partition = partition_](Record& record) {
    record.topic = backend.get_names().coordination_topic;
    record.partition = partition;
  };
  try {
    if (auto* append = std::get_if<AppendRecords>(&effect)) {
      for (Record& record : append->records) set_destination(record);
      const Offset offset = run_unlocked(lock, [&] { return backend.append(append->records).back(); });
      state_machine_.on_stored(offset, advance_time());
    } else if (auto* write = std::get_if<WriteLease>(&effect)) {
      set_destination(write->record);
      const Offset offset = run_unlocked(lock, [&] { return writer_->commit({&write->record, 1}).back(); });
      state_machine_.on_stored(offset, advance_time());
    } else if (const auto* acquire = std::get_if<AcquireEpoch>(&effect)) {
      const broker::AcquireEpochOptions options{
          .transaction_timeout = ElectionTiming{context_->options.lease}.operation_timeout(),
          .timeout = acquire->timeout,
          .stop = epoch_stop_.get_token()};
      writer_ = run_unlocked(lock, [&] { return backend.acquire_epoch(role_.str(), options); });
      advance_time();
      state_machine_.on_epoch_acquired({writer_->get_epoch().producer_id, writer_->get_epoch().producer_epoch});
    } else if (std::holds_alternative<DescribeTransaction>(effect)) {
      const auto latest = run_unlocked(lock, [&] { return find_latest_transaction(backend, role_); });
      state_machine_.on_transaction_described(latest, advance_time(), SystemClock{}.now());
    } else {
      run_unlocked(lock, [this] { writer_.reset(); });
    }
  } catch (const std::exception& error) {
    state_machine_.on_failure(classify_error(error), advance_time());
  }
}

bool ElectionDriver::is_closed() const {
  const core::Lock lock{mutex_};
  return state_machine_.is_closed();
}

ElectionDriver::LeaderStatus ElectionDriver::get_status() const {
  const core::Lock lock{mutex_};
  return {state_machine_.is_caught_up(), state_machine_.find_holder(context_->clock.now())};
}

std::optional<Time> ElectionDriver::check_deadlines() {
  core::Lock lock{mutex_};
  const auto deadline = state_machine_.get_next_deadline(advance_time());
  if (active_term_ && !state_machine_.is_leading(active_term_->term)) signal_term_end(lock);
  return deadline;
}

void ElectionDriver::attach(Partition partition, std::span<const Record> history) {
  core::Lock lock{mutex_};
  const Time now = advance_time();
  partition_ = partition;
  state_machine_.reset_log(now);
  for (const Record& record : history) state_machine_.apply_record(*decode_record(record), now);
  notify_change(lock);
}

void ElectionDriver::apply_record(const DecodedRecord& record) {
  core::Lock lock{mutex_};
  state_machine_.apply_record(record, advance_time());
  if (state_machine_.is_caught_up()) notify_change(lock);
}

void ElectionDriver::advance_position(Offset position) {
  core::Lock lock{mutex_};
  state_machine_.advance_position(position, advance_time());
  notify_change(lock);
}

void ElectionDriver::set_candidate(bool candidate) {
  core::Lock lock{mutex_};
  advance_time();
  state_machine_.set_candidate(candidate);
  notify_change(lock);
}

std::optional<Tenure> ElectionDriver::wait_to_lead(const std::stop_token& stop) {
  core::Lock lock{mutex_};
  std::optional<Term> term;
  changed_.wait(lock, stop, [&]() LAYBY_REQUIRES(mutex_) {
    advance_time();
    if (stop.stop_requested() || state_machine_.is_closed()) return true;
    // The previous Tenure's stop token fires before a new Tenure is returned.
    if (active_term_ && !active_term_->ended.stop_requested()) return false;
    if (state_machine_.release_ended_term()) changed_.notify_all();
    term = state_machine_.take_term();
    return term.has_value();
  });
  if (!term) return std::nullopt;
  active_term_ = ActiveTerm{*term};
  return Tenure{shared_from_this(), *term, state_machine_.token(), active_term_->ended.get_token()};
}

std::vector<Offset> ElectionDriver::commit(Term term, std::span<const Record> records) {
  core::Lock lock{mutex_};
  state_machine_.prepare_commit(sum_record_bytes(records), advance_time());
  changed_.notify_all();
  changed_.wait(lock, [&]() LAYBY_REQUIRES(mutex_) {
    const Time now = advance_time();
    return !state_machine_.is_leading(term) || records.empty() || state_machine_.try_begin_commit(now);
  });
  if (!state_machine_.is_leading(term)) {
    notify_change(lock);
    throw make_leadership_ended_error(role_);
  }
  if (records.empty()) return {};

  try {
    auto offsets = run_unlocked(lock, [&] { return writer_->commit(records); });
    state_machine_.end_commit(std::nullopt, advance_time());
    changed_.notify_all();
    return offsets;
  } catch (const std::exception& error) {
    state_machine_.end_commit(classify_error(error), advance_time());
    notify_change(lock);
    throw;
  }
}

Duration ElectionDriver::get_remaining_lease(Term term) {
  const core::Lock lock{mutex_};
  return state_machine_.get_remaining_lease(term, context_->clock.now());
}

void ElectionDriver::resign(Term term) {
  core::Lock lock{mutex_};
  if (active_term_ && active_term_->term == term) signal_term_end(lock);
  advance_time();
  state_machine_.resign(term);
  notify_change(lock);
  changed_.wait(lock, [&]() LAYBY_REQUIRES(mutex_) { return !state_machine_.is_resigning(term); });
}

void ElectionDriver::close() {
  core::Lock lock{mutex_};
  // Withdrawn first, so that `wait_to_lead` returns no Tenure while `signal_term_end` has released the lock.
  state_machine_.set_candidate(false);
  signal_term_end(lock);
  advance_time();
  state_machine_.close();
  notify_change(lock);
}

}  // namespace layby::election
