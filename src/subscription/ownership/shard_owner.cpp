#include "subscription/ownership/shard_owner.hpp"

#include <chrono>
#include <functional>
#include <utility>

#include "core/backoff.hpp"
#include "subscription/ownership/shard_loader.hpp"

namespace layby::subscription {

using namespace std::chrono_literals;

ShardOwner::ShardOwner(const SubscriptionContext& context, Partition shard_id, Campaign campaign, ShardLinks links,
                       LocalFailureTracker& failures)
    : context_(context),
      shard_id_(shard_id),
      campaign_(std::move(campaign)),
      links_(links),
      failures_(failures),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void ShardOwner::set_assigned(bool assigned) {
  if (assigned_.exchange(assigned) == assigned) return;
  campaign_.set_candidacy(assigned ? Candidacy::candidate : Candidacy::withdrawn);
  wakeup_.notify();
}

void ShardOwner::run(const std::stop_token& stop) {
  int failure_count = 0;
  while (const auto tenure = campaign_.wait_to_lead(stop)) {
    const Time started_at = context_.node.clock.now();
    try {
      run_term(*tenure, stop);
      failure_count = 0;
    } catch (const IntegrityError&) {
      return context_.node.stop_with_error(std::current_exception());
    } catch (const FormatError&) {
      return context_.node.stop_with_error(std::current_exception());
    } catch (const ConfigError&) {
      return context_.node.stop_with_error(std::current_exception());
    } catch (const std::exception& error) {
      record_error(error);
      if (context_.node.clock.now() - started_at > 1min) failure_count = 0;
      // Before resigning, since the campaign would win again at once. Each attempt may repeat calls, hence the backoff.
      const Duration delay = core::compute_backoff(50ms, 30s, failure_count++);
      failures_.record_shard_failure(error, failure_count, delay);
      wait_to_restart(delay, stop);
    }
  }
}

// Ends early if the shard is to move, since its next owner needs the role.
void ShardOwner::wait_to_restart(Duration delay, const std::stop_token& stop) {
  const Clock& clock = context_.node.clock;
  for (const Time deadline = clock.now() + delay; assigned_ && !stop.stop_requested() && clock.now() < deadline;) {
    wakeup_.wait_for(deadline - clock.now(), stop);
  }
}

void ShardOwner::run_term(const Tenure& tenure, const std::stop_token& stop) {
  std::stop_source interrupted;
  const auto interrupt = [&] {
    interrupted.request_stop();
    wakeup_.notify();
  };
  const std::stop_callback on_stop{stop, interrupt};
  const std::stop_callback on_loss{tenure.stop_token(), interrupt};

  auto shard = load_shard(context_, shard_id_, tenure, previous_term_, links_.mirror, interrupted.get_token());
  if (!shard) return;
  const ShardSummary loaded = shard->get_summary();
  const auto held_range = loaded.held == 0 ? broker::Bounds{}
                                           : context_.node.backend.get_bounds({context_.topics.held(), shard_id_},
                                                                              broker::Isolation::uncommitted);
  context_.node.log.info("{} shard {}: taken over in term {}, with {} parked keys", context_.id.text(), shard_id_,
                         tenure.term().value, loaded.entries);
  {
    const core::Lock lock{mutex_};
    committed_summary_ = loaded;
  }

  ShardTerm term{context_,
                 shard_id_,
                 tenure,
                 std::move(shard),
                 links_,
                 {.wakeup = wakeup_,
                  .assigned = assigned_,
                  .stop = stop,
                  .on_commit = std::bind_front(&ShardOwner::record_commit, this)}};
  if (loaded.held > 0) term.start_loading_held_records(held_range);
  term.commit();
  previous_term_ = tenure.term();
  if (loaded.problem) links_.source_monitor.notify();
  loaded.entries > 0 ? context_.node.publisher.request_scan() : context_.node.publisher.notify_outbox_changed();

  term.run_commit_loop();
  owned_at_stop_ = stop.stop_requested();
  term.hand_over();
}

void ShardOwner::record_commit(const Commit& commit, ShardSummary summary) {
  commit_logger_.log_commit(commit, summary);
  const core::Lock lock{mutex_};
  committed_summary_ = std::move(summary);
  error_.reset();
}

void ShardOwner::record_error(const std::exception& error) {
  context_.node.log.error("{} shard {}: stops at its last checkpoint: {}", context_.id.text(), shard_id_, error.what());
  context_.dispatcher.get_output_validator().clear_cache();
  context_.dispatcher.update_totals([](SubscriptionCounters& totals) { ++totals.shard_restarts; });
  if (get_error_code(error) == ErrorCode::fenced) return;
  {
    const core::Lock lock{mutex_};
    error_ = error.what();
  }
  context_.node.publisher.notify_outbox_changed();
}

std::optional<ShardSummary> ShardOwner::get_summary() {
  std::optional<ShardSummary> summary;
  if (!context_.dispatcher.read_shard(shard_id_, [&](const Shard& shard) { summary = shard.get_summary(); })) {
    const core::Lock lock{mutex_};
    if (!error_ || !committed_summary_ || !assigned_) return std::nullopt;
    summary = committed_summary_;
    summary->problem = "the shard is stopped: " + *error_;
  }
  summary->owner = context_.node.name;
  summary->throttling = context_.node.commit_pacer.get_throttling();
  context_.problems->append_to(summary->problem);
  return summary;
}

std::optional<ShardSummary> ShardOwner::join() {
  thread_ = {};
  const core::Lock lock{mutex_};
  return owned_at_stop_ ? committed_summary_ : std::nullopt;
}

std::optional<ShardSummary> ShardOwner::get_final_summary() {
  const auto holder = campaign_.holder();
  const core::Lock lock{mutex_};
  if (!committed_summary_ || (!owned_at_stop_ && holder && holder->str() != context_.node.name)) return std::nullopt;
  ShardSummary summary = *committed_summary_;
  summary.owner = context_.node.name;
  summary.slow_keys.clear();
  if (error_) summary.problem = "the shard is stopped: " + *error_;
  context_.problems->append_to(summary.problem);
  return summary;
}

}  // namespace layby::subscription
