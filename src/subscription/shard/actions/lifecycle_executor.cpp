#include "subscription/shard/actions/lifecycle_executor.hpp"

#include <format>
#include <utility>

namespace layby::subscription {
namespace {

constexpr const char* stale_preview_reason = "the shard has changed since the preview: run the command again";

}  // namespace

LifecycleExecutor::LifecycleExecutor(const ShardSetup& setup, const ledger::State& committed, const CachedClock& clock,
                                     Lifecycle& lifecycle, KeyTable& keys, PartitionSet& intake, Backlog& backlog,
                                     ChangeSet& changes, KeyScheduler& scheduler, RetryExecutor& retries,
                                     RecordAdmitter& admitter, OutageTracker& outages, const CallTracker& calls,
                                     const HeldRecordLoader& loader, const ImportExecutor& imports)
    : setup_(setup),
      committed_(committed),
      clock_(clock),
      lifecycle_(lifecycle),
      keys_(keys),
      intake_(intake),
      backlog_(backlog),
      changes_(changes),
      scheduler_(scheduler),
      retries_(retries),
      admitter_(admitter),
      outages_(outages),
      calls_(calls),
      loader_(loader),
      imports_(imports),
      conflict_detector_(committed.manifest()->uuid, setup.options.standby) {
  if (lifecycle_.is(Lifecycle::retiring)) intake_.set_closed(true);
}

std::vector<broker::TopicPartition> LifecycleExecutor::get_group_partitions() const {
  const ledger::LifecycleState& stored_state = lifecycle_.get_stored_state();
  std::vector<broker::TopicPartition> partitions;
  for (const ledger::Position& position : committed_.checkpoint()->positions) {
    if (stored_state.reads_topic(position.topic)) partitions.push_back({position.topic, position.partition});
  }
  if (!lifecycle_.is(Lifecycle::standby)) return partitions;
  // In standby, any partition can show that the group is in use.
  for (const ledger::KnownTopic& topic : committed_.checkpoint()->topics) {
    if (!stored_state.reads_topic(topic.name)) continue;
    for (Partition partition = 0; partition < topic.partition_count; ++partition)
      partitions.push_back({topic.name, partition});
  }
  return partitions;
}

void LifecycleExecutor::observe_group(const GroupSnapshot& facts) {
  if (lifecycle_.validate(Lifecycle::Event::detect_conflict)) {
    // Until a join or a seek is committed, the committed positions are not the ones to compare with.
    if (!committed_.lifecycle().owns_group()) return;
    auto [accepted_offsets, conflict] =
        conflict_detector_.check_offsets(facts, committed_.checkpoint()->positions, lifecycle_.get_stored_state());
    if (accepted_offsets != lifecycle_.get_stored_state().accepted_group_offsets)
      changes_.request_commit(CommitUrgency::normal);
    lifecycle_.set_accepted_offsets(std::move(accepted_offsets));
    if (!conflict) return;
    lifecycle_.detect_conflict(std::move(*conflict));
  } else if (conflict_detector_.has_been_idle(facts) && lifecycle_.validate(Lifecycle::Event::join_group)) {
    join_group(facts);
  } else {
    return;
  }
  changes_.mark_summary_changed();
  changes_.request_commit(CommitUrgency::immediate);
}

void LifecycleExecutor::join_group(const GroupSnapshot& facts) {
  std::map<broker::TopicPartition, Offset> targets;
  lifecycle_.set_accepted_offsets({});
  for (const auto& [partition, stored] : facts.offsets) {
    if (!owns_partition(partition.partition)) continue;
    targets[partition] = stored.offset;
    lifecycle_.add_accepted_offset({partition.topic, partition.partition, stored.offset});
  }
  move_sources(targets);
  lifecycle_.apply(Lifecycle::Event::join_group);
}

MirroredOffsets LifecycleExecutor::get_mirrored_offsets() const {
  const std::string& uuid = committed_.manifest()->uuid;
  const bool is_final = committed_.lifecycle().has_reached(ledger::Retirement::Step::drained);
  MirroredOffsets mirrored{.writer = is_final ? ledger::get_final_writer_name(uuid) : uuid, .is_final = is_final};
  if (lifecycle_.is(Lifecycle::starting | Lifecycle::standby | Lifecycle::group_conflict | Lifecycle::retired) ||
      !committed_.lifecycle().owns_group() || setup_.leadership_lost.stop_requested()) {
    return mirrored;
  }
  for (const ledger::Position& position : committed_.checkpoint()->positions) {
    if (lifecycle_.get_stored_state().reads_topic(position.topic)) {
      mirrored.offsets[{position.topic, position.partition}] = position.get_resume_offset();
    }
  }
  return mirrored;
}

LifecycleExecutor::Result LifecycleExecutor::resume() {
  if (auto valid = validate(Lifecycle::Event::resume); !valid) return valid;
  const bool was_retiring = lifecycle_.is(Lifecycle::retiring);
  lifecycle_.resume(changes_.get_stamp());
  if (was_retiring) intake_.set_closed(false);
  outages_.end_outage();
  scheduler_.end_all_delays();
  keys_.end_waits(changes_.get_stamp());
  const auto accept_all = [](std::string_view /*encoded_entry*/) { return true; };
  keys_.for_each_entry(accept_all, [&](const ledger::Entry& entry, ledger::SequenceNumber number) {
    // A retiring shard drops the timers that expire.
    if (was_retiring || entry.scheduled_retry_at) scheduler_.schedule_entry(entry, number);
  });
  return {};
}

LifecycleExecutor::Result LifecycleExecutor::seek(const Previewed& preview) {
  if (auto valid = validate(Lifecycle::Event::seek); !valid) return valid;
  if (calls_.count_open_calls() > 0) {
    return std::unexpected{
        std::format("{} calls are still open: run the command again after they have ended", calls_.count_open_calls())};
  }
  if (intake_.has_recreated_topic())
    return std::unexpected{"a source topic was recreated: run `layby accept-gap` first"};
  if (!matches_preview(preview)) return std::unexpected{stale_preview_reason};

  std::map<broker::TopicPartition, Offset> targets;
  for (const Move& move : preview.moves) {
    if (!owns_partition(move.partition)) continue;
    if (move.to) targets[{move.topic, move.partition}] = *move.to;
    if (move.group) lifecycle_.add_accepted_offset({move.topic, move.partition, *move.group});
  }
  move_sources(targets);
  lifecycle_.apply(Lifecycle::Event::seek);
  return {};
}

// Keys without an entry lose their queues, as in a takeover. The partitions that do not move keep marks for them.
void LifecycleExecutor::move_sources(const std::map<broker::TopicPartition, Offset>& targets) {
  if (targets.empty()) return;
  lifecycle_.record_start_offsets(targets);
  const ledger::Checkpoint positions = get_source_positions();
  keys_.for_each([](KeyQueue& queue) { queue.set_deferred_in_source(false); });
  scheduler_.discard_unparked_queues();
  intake_.seek_partitions(positions, targets);
}

void LifecycleExecutor::stop_intake(const Action& action) {
  lifecycle_.stop_intake(action, clock_.now());
  intake_.set_closed(true);
}

LifecycleExecutor::Result LifecycleExecutor::retire(const Action& action) {
  if (auto valid = validate(Lifecycle::Event::retire); !valid) return valid;
  if (!is_drained() || !matches_preview(*action.previewed)) return std::unexpected{stale_preview_reason};
  std::string exported_to = action.previewed->exported_to.value_or("");
  if (committed_.held_count() > 0 && exported_to.empty()) {
    return std::unexpected{
        std::format("the shard has {} held records: retry, skip or export them", committed_.held_count())};
  }
  lifecycle_.retire(action, std::move(exported_to), clock_.now());
  return {};
}

void LifecycleExecutor::record_erasure() { lifecycle_.record_erasure(get_source_positions().positions); }

std::optional<StepResult> LifecycleExecutor::step_inactive() {
  if (lifecycle_.is(Lifecycle::starting | Lifecycle::stopping | Lifecycle::awaiting_commands | Lifecycle::retired)) {
    return StepResult::idle;
  }
  const bool is_retiring = lifecycle_.is(Lifecycle::retiring);
  if (is_retiring && !lifecycle_.get_stored_state().has_reached(ledger::Retirement::Step::drained) && is_drained()) {
    changes_.request_commit(CommitUrgency::normal);
  }
  if (lifecycle_.is(Lifecycle::standby)) return StepResult::idle;
  if (!lifecycle_.is(Lifecycle::paused)) return std::nullopt;
  return is_retiring ? park_unfinished_key() : StepResult::idle;
}

// A paused shard must not call its unfinished records, and no group offset can represent them. Held, they can be
// exported.
StepResult LifecycleExecutor::park_unfinished_key() {
  if (!changes_.has_capacity()) {
    changes_.request_commit(CommitUrgency::immediate);
    return StepResult::idle;
  }
  scheduler_.end_all_delays();
  const auto [result, queue] = scheduler_.get_ready_queues().empty()
                                   ? admitter_.admit(RecordAdmitter::records_per_step)
                                   : RecordAdmitter::Admission{StepResult::call_started, &scheduler_.pop_ready()};
  if (queue == nullptr) return result;
  // A skip may have emptied it while it was queued.
  if (!scheduler_.is_deliverable(*queue)) {
    scheduler_.reschedule(*queue);
    return StepResult::made_progress;
  }
  if (!queue->has_entry()) {
    backlog_.load_head(*queue);
    retries_.apply_policy(*queue, {.trigger = FailureTrigger::retired_while_paused},
                          make_reason(retry("not delivered, since the subscription was paused and then retired")));
  }
  scheduler_.deactivate(*queue);
  return StepResult::made_progress;
}

bool LifecycleExecutor::is_drained() const {
  if (calls_.count_open_calls() > 0 || loader_.is_loading() || imports_.is_active() ||
      intake_.count_replay_keys() > 0) {
    return false;
  }
  const bool can_call = !lifecycle_.is(Lifecycle::paused);
  bool has_work = can_call && scheduler_.has_immediate_timer();
  keys_.for_each([&](const KeyQueue& queue) {
    has_work = has_work || !queue.get_unfinished().empty() || queue.is_sorting() ||
               (can_call && !queue.has_open_call() && scheduler_.is_due(queue));
  });
  return !has_work;
}

LifecycleExecutor::Result LifecycleExecutor::validate(Lifecycle::Event event) const {
  return lifecycle_.validate(event).transform_error([](std::string_view reason) { return std::string{reason}; });
}

bool LifecycleExecutor::matches_preview(const Previewed& preview) const {
  if (calls_.count_open_calls() > 0 || changes_.has_entry_changes()) return false;
  const ledger::Manifest& manifest = *committed_.manifest();
  return std::cmp_equal(preview.shards.size(), manifest.shard_count) &&
         preview.shards[setup_.shard] ==
             ledger::compute_state_digest(manifest.uuid, get_source_positions(), committed_.digest());
}

bool LifecycleExecutor::owns_partition(Partition partition) const {
  return partition % committed_.manifest()->shard_count == setup_.shard;
}

ledger::Checkpoint LifecycleExecutor::get_source_positions() const {
  ledger::Checkpoint checkpoint;
  intake_.write_checkpoint(checkpoint);
  return checkpoint;
}

}  // namespace layby::subscription
