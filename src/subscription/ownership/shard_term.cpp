#include "subscription/ownership/shard_term.hpp"

#include <chrono>
#include <format>
#include <utility>

#include "subscription/ownership/held_loader.hpp"

namespace layby::subscription {
namespace {

using namespace std::chrono_literals;
using Need = Shard::Urgency;

constexpr Duration commit_interval = 100ms;
// Kafka makes a transaction wait 20 ms if it follows the last one at once.
constexpr Duration urgent_commit_interval = 10ms;

}  // namespace

ShardTerm::ShardTerm(const SubscriptionContext& context, Partition shard_id, const Tenure& tenure,
                     std::unique_ptr<Shard> shard, ShardLinks links, Controls controls)
    : context_(context),
      shard_id_(shard_id),
      tenure_(tenure),
      links_(links),
      controls_(std::move(controls)),
      shard_(context_.dispatcher.attach(shard_id_, std::move(shard), links_.sources,
                                        {.on_commit_needed = [this] { controls_.wakeup.notify(); },
                                         .on_source_refused = [this] { links_.source_monitor.notify(); },
                                         .deposed = tenure.stop_token()})) {
  links_.commands.notify();
}

ShardTerm::~ShardTerm() {
  held_loader_ = {};
  shard_.detach();
}

void ShardTerm::start_loading_held_records(broker::Bounds range) {
  held_loader_ =
      std::jthread{[this, range](const std::stop_token& stop) { load_held_records(context_, shard_, range, stop); }};
}

void ShardTerm::run_commit_loop() {
  const Clock& clock = context_.node.clock;
  for (Time last_commit = clock.now(); controls_.assigned && !controls_.stop.stop_requested();) {
    if (tenure_.stop_token().stop_requested()) {
      throw FencedError(std::format("leadership of shard {} lost in term {}: lease expired or producer fenced",
                                    shard_id_, tenure_.term().value));
    }
    drain_deadline_.reset();
    const Need urgency = get_commit_urgency();
    const Duration interval = urgency == Need::immediate ? urgent_commit_interval
                              : urgency == Need::normal  ? commit_interval
                                                         : Duration{std::chrono::days{365}};
    if (const Duration remaining = last_commit + interval - clock.now(); remaining > 0ms) {
      controls_.wakeup.wait_for(remaining);
    } else {
      commit();
      last_commit = clock.now();
    }
  }
}

void ShardTerm::hand_over() {
  const Clock& clock = context_.node.clock;
  const Time deadline = ensure_drain_deadline();
  shard_.update([](Shard& shard) { shard.stop_calling(); });
  int open_calls = 0;
  for (Time last_commit = clock.now(); !tenure_.stop_token().stop_requested(); controls_.wakeup.wait_for(2ms)) {
    shard_.read([&](const Shard& shard) { open_calls = shard.count_open_calls(); });
    if (open_calls == 0 || clock.now() >= deadline) break;
    if (get_commit_urgency() != Need::none && clock.now() - last_commit >= commit_interval) {
      commit();
      last_commit = clock.now();
    }
  }
  if (open_calls > 0) {
    context_.node.log.warning("{} shard {}: {} calls did not end in time, so their records will be delivered again",
                              context_.id.text(), shard_id_, open_calls);
  }
  // Records that are not held yet stay in the source, so a throttled node leaves them to the next owner.
  do {
    commit();
  } while (get_commit_urgency() == Need::immediate && clock.now() < deadline &&
           !context_.node.commit_pacer.get_throttling());

  context_.node.publisher.flush();
  if (get_commit_urgency() != Need::none) commit();
  links_.mirror.flush(shard_id_);
  context_.node.log.info("{} shard {}: handed over", context_.id.text(), shard_id_);
}

Time ShardTerm::ensure_drain_deadline() {
  if (!drain_deadline_) drain_deadline_ = context_.node.clock.now() + context_.node.options.drain_timeout;
  return *drain_deadline_;
}

Need ShardTerm::get_commit_urgency() {
  Need urgency = Need::none;
  if (!shard_.read([&](const Shard& shard) { urgency = shard.get_commit_urgency(); })) shard_.rethrow_failure();
  return urgency;
}

void ShardTerm::commit() {
  Commit commit;
  const auto begin = [&, max_bytes = context_.node.commit_pacer.get_max_commit_bytes()](Shard& shard) {
    shard.limit_commit_bytes(max_bytes);
    commit = shard.begin_commit();
  };
  if (!shard_.update(begin)) shard_.rethrow_failure();
  const auto started_at = std::chrono::steady_clock::now();
  write_records(commit.records);
  context_.dispatcher.update_totals(
      [&, elapsed = std::chrono::steady_clock::now() - started_at](SubscriptionCounters& totals) {
        totals.commit_times.add(elapsed);
        totals.parkings += commit.parked.count;
      });

  ShardSummary summary;
  const auto apply = [&](Shard& shard) {
    shard.finish_commit(commit);
    summary = shard.get_summary();
    if (!shard.get_repartition_targets().empty()) links_.repartition_monitor.notify();
  };
  if (!shard_.update(apply)) shard_.rethrow_failure();

  const ParkedNotifier notify = context_.node.publisher.notifier();
  for (const AggregateRef& ref : commit.changed) notify(context_.id, ref);
  if (commit.has_update_for_ops) context_.node.publisher.notify_outbox_changed();
  controls_.on_commit(commit, std::move(summary));
}

void ShardTerm::write_records(std::span<const Record> records) {
  const auto is_urgent = [&] {
    if (tenure_.stop_token().stop_requested()) return true;
    return (controls_.stop.stop_requested() || !controls_.assigned || drain_deadline_) &&
           context_.node.clock.now() >= ensure_drain_deadline();
  };
  try {
    context_.node.commit_pacer.run_commit(records, is_urgent, [&] { tenure_.commit(records); });
  } catch (const RefusedError&) {
    context_.dispatcher.get_output_validator().record_refused_commit(records, context_.topics, context_.node.name);
    throw;
  }
}

}  // namespace layby::subscription
