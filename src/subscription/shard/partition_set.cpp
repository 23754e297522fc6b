#include "subscription/shard/partition_set.hpp"

#include <algorithm>
#include <format>
#include <utility>

#include <boost/scope/scope_exit.hpp>

#include "broker/validation.hpp"
#include "core/assert.hpp"
#include "core/join.hpp"
#include "core/topic_id.hpp"
#include "subscription/repartition/ranking.hpp"

namespace layby::subscription {
namespace {

constexpr int records_per_slice = 64;
constexpr std::string_view gap_hint = "`layby accept-gap` continues without them";

// For a checkpoint without counts, an upper bound.
std::uint64_t get_marked_count(const ledger::Checkpoint& checkpoint, std::size_t index) {
  if (index < checkpoint.unfinished_counts.size()) return checkpoint.unfinished_counts[index];
  const ledger::Position& position = checkpoint.positions[index];
  return static_cast<std::uint64_t>(position.next_offset - position.get_resume_offset());
}

std::string format_partition(const Origin& origin) { return std::format("{} [{}]", origin.topic, origin.partition); }

}  // namespace

PartitionSet::PartitionSet(const ledger::Checkpoint& checkpoint, Origin origin, Partition shard, KeyTable& lanes)
    : origin_(std::move(origin)), lanes_(lanes), skipped_records_(checkpoint.skipped_records) {
  for (const ledger::KnownTopic& known : checkpoint.topics) {
    topics_.push_back({known, RepartitionGate{get_repartition(checkpoint, known), shard}});
  }
  for (std::size_t index = 0; index < checkpoint.positions.size(); ++index) {
    const ledger::Position& position = checkpoint.positions[index];
    unopened_positions_[{position.topic, position.partition}] = {position, get_marked_count(checkpoint, index)};
  }
}

bool PartitionSet::apply_metadata(const TopicMetadata& metadata) {
  const auto topic =
      std::ranges::find(topics_, metadata.name, [](const Topic& candidate) { return candidate.known.name; });
  LAYBY_ASSERT(topic != topics_.end());
  const std::size_t previous_gap_count = count_gaps();
  const boost::scope::scope_exit record_new_gap{[&] {
    if (count_gaps() > previous_gap_count) first_command_after_gap_ = metadata.commands_end;
  }};
  topic->metadata = metadata;
  const bool intact = metadata.info && !topic->is_recreated();
  const bool repartitioned = intact && detect_repartition(*topic);
  update_repartition_targets();

  auto unopened = metadata.bounds;
  for (SourceState& input : sources_) {
    if (input.source.get_origin().topic != metadata.name) continue;
    const auto bounds = unopened.extract(input.source.get_origin().partition);
    if (intact && bounds) {
      check_for_gap(input, bounds.mapped(), metadata.requested_at);
    } else if (!intact) {
      if (!input.source.is_stopped()) input.source.stop();
      input.resume_offset.reset();
      input.unreadable_offset.reset();
      input.problem.reset();
    }
  }
  if (!intact) return false;
  const bool has_new_id = core::adopt_topic_id(topic->known.id, metadata.info->id);
  for (const auto& [partition, bounds] : unopened) open_partition(*topic, partition, bounds);
  return repartitioned || has_new_id || !unopened.empty();
}

bool PartitionSet::detect_repartition(Topic& topic) {
  topic.info = *topic.metadata->info;
  const ledger::Repartition& state = topic.gate.get_state();
  if (core::is_same_topic(state.topic_id, topic.known.id) && state.partition_count == topic.info.partition_count)
    return false;

  std::vector<ledger::PartitionBoundary> boundaries;
  for (const SourceState& input : sources_) {
    if (input.topic != &topic) continue;
    boundaries.push_back(
        {input.source.get_origin().partition, std::max(input.source.get_next_offset(), input.bounds.end)});
  }
  for (const auto& [partition, stored] : unopened_positions_) {
    if (partition.topic == topic.known.name) boundaries.push_back({partition.partition, stored.position.next_offset});
  }
  topic.gate.begin(topic.known.id, topic.info.partition_count, std::move(boundaries), topic.metadata->bounds,
                   topic.metadata->requested_at);
  remaining_slice_ = 0;
  return true;
}

void PartitionSet::update_repartition_targets() {
  repartition_targets_.clear();
  for (const Topic& topic : topics_) {
    if (!topic.metadata || !topic.gate.is_active()) continue;
    const ledger::Repartition& state = topic.gate.get_state();
    const bool intact = topic.metadata->info && !topic.is_recreated();
    repartition_targets_.push_back(
        {state.topic, state.topic_id, state.partition_count, intact ? std::optional{topic.info.id} : std::nullopt});
  }
}

RepartitionGate* PartitionSet::find_gate(std::string_view topic) {
  if (std::ranges::count(repartition_targets_, topic, &RepartitionTarget::topic) == 0) return nullptr;
  return &std::ranges::find(topics_, topic, [](const Topic& known) -> std::string_view {
            return known.known.name;
          })->gate;
}

void PartitionSet::open_partition(Topic& topic, Partition partition, broker::Bounds bounds) {
  const auto stored_node = unopened_positions_.extract({topic.known.name, partition});
  const StoredPosition stored = stored_node ? stored_node.mapped() : StoredPosition{};
  Origin origin = origin_;
  origin.topic = topic.known.name;
  origin.topic_id = topic.known.id;
  origin.partition = partition;
  const std::uint32_t number = lanes_.get_topic_index(origin.topic);
  SourceState input{.source = {std::move(origin), number, stored.position, stored.marked_count},
                    .topic = &topic,
                    .bounds = bounds,
                    .target_offset = bounds.end};
  input.source.set_closed(closed_);
  if (limited_topics_.contains(topic.known.name)) {
    input.target_offset = input.source.get_next_offset();
    input.source.set_limit(input.target_offset);
  }

  if (input.source.get_cursor_offset() < bounds.start || input.source.get_next_offset() > bounds.end)
    input.source.stop();
  check_for_gap(input, bounds, Time::max());
  topic.gate.add_source(sources_.emplace_back(std::move(input)).source);
}

void PartitionSet::check_for_gap(SourceState& input, broker::Bounds bounds, Time requested_at) {
  input.bounds = bounds;
  PartitionReader& source = input.source;
  if (!source.is_stopped() || requested_at <= input.failed_at) return;

  const std::string name = format_partition(source.get_origin());
  if (source.get_cursor_offset() < bounds.start) {
    input.unreadable_offset.reset();
    input.resume_offset = bounds.start;
    input.problem = std::format("{} is stopped: offsets {} to {} were deleted before they were handled; {}", name,
                                source.get_position().get_resume_offset(), bounds.start - 1, gap_hint);
  } else if (input.resume_offset) {
    return;
  } else if (input.unreadable_offset) {
    input.resume_offset = *input.unreadable_offset + 1;
    input.problem = std::format(
        "{} is stopped: the record at offset {} has more than {} headers and cannot be parsed; `layby accept-gap` "
        "skips that record and leaves it in the topic",
        name, *input.unreadable_offset, broker::max_header_count);
  } else if (source.get_next_offset() > bounds.end) {
    input.resume_offset = bounds.end;
    input.problem = std::format(
        "{} is stopped: it was read up to offset {} and then ended at {}, so the broker lost "
        "records; {}",
        name, source.get_next_offset(), bounds.end, gap_hint);
  } else {
    source.resume();
    // A persistent read error is reported again before the next metadata request.
    input.problem.reset();
  }
}

PartitionReader* PartitionSet::select_next_source(bool replays_only) {
  remaining_slice_ = 0;
  for (std::size_t attempt = 0; attempt < sources_.size(); ++attempt) {
    SourceState& input = sources_[++round_robin_index_ % sources_.size()];
    // A batch of new records cannot end now, and only a replay frees capacity for them.
    if (replays_only) input.source.start_replay_now();
    if (!input.source.has_batch() || (replays_only && !input.source.is_replay_active())) continue;
    const RepartitionGate& gate = input.topic->gate;
    if (gate.filters_sources() && !gate.can_take(input.source)) {
      // The next record may wait, through another partition, for a deferred record of this one.
      input.source.rewind_for_requested_replays();
      continue;
    }
    remaining_slice_ = gate.filters_sources() ? 0 : records_per_slice;
    return current_ = &input.source;
  }
  return nullptr;
}

void PartitionSet::request_replay(const KeyQueue& lane) {
  for (SourceState& input : sources_) {
    if (input.source.get_topic_index() == lane.get_topic_index()) input.source.request_replay(lane.get_key());
  }
}

void PartitionSet::request_all_replays() {
  for (SourceState& input : sources_) input.source.request_all_replays();
}

void PartitionSet::record_read_error(std::size_t index, std::string reason, Time now) {
  SourceState& input = sources_[index];
  input.source.stop();
  input.failed_at = now;
  input.problem = std::move(reason);
}

bool PartitionSet::handle_unreadable_record(std::size_t index, const RecordView& record, Time now) {
  SourceState& input = sources_[index];
  const ledger::PartitionOffset position{input.source.get_origin().topic, input.source.get_origin().partition,
                                         record.offset};
  if (!input.source.is_pending(record) || record.offset >= input.source.get_limit() ||
      std::ranges::count(skipped_records_, position) > 0) {
    return true;
  }
  input.source.stop();
  input.failed_at = now;
  input.unreadable_offset = record.offset;
  return false;
}

std::size_t PartitionSet::count_gaps() const {
  return std::ranges::count_if(topics_, &Topic::is_recreated) +
         std::ranges::count_if(sources_, [](const SourceState& input) { return input.resume_offset.has_value(); });
}

bool PartitionSet::has_recreated_topic() const { return std::ranges::any_of(topics_, &Topic::is_recreated); }

std::string PartitionSet::accept_gaps() {
  std::vector<std::string> accepted;
  for (Topic& topic : topics_) {
    if (!topic.is_recreated()) continue;
    const TopicMetadata metadata = *topic.metadata;
    topic.known = {metadata.name, metadata.info->id, metadata.info->partition_count};
    std::erase_if(unopened_positions_, [&](const auto& position) { return position.first.topic == metadata.name; });
    std::erase_if(skipped_records_,
                  [&](const ledger::PartitionOffset& record) { return record.topic == metadata.name; });
    limited_topics_.erase(metadata.name);
    for (SourceState& input : sources_) {
      if (input.source.get_origin().topic != metadata.name) continue;
      input.source.restart_in_topic(metadata.info->id);
      input = {.source = std::move(input.source), .topic = &topic};
      if (!metadata.bounds.contains(input.source.get_origin().partition)) input.source.stop();
    }
    apply_metadata(metadata);
    accepted.push_back(std::format("{} is read from its new start", metadata.name));
  }
  for (SourceState& input : sources_) {
    if (input.resume_offset) accepted.push_back(accept_gap(input));
  }
  return core::join(accepted, "; ");
}

std::string PartitionSet::accept_gap(SourceState& input) {
  const Origin& origin = input.source.get_origin();
  const Offset resume_offset = *std::exchange(input.resume_offset, std::nullopt);
  input.problem.reset();
  if (const auto offset = std::exchange(input.unreadable_offset, std::nullopt)) {
    skipped_records_.push_back({origin.topic, origin.partition, *offset});
    input.source.resume();
    return std::format("{} skips the record at offset {}", format_partition(origin), *offset);
  }
  const Offset cursor = input.source.get_cursor_offset();
  input.source.restart_at(resume_offset);
  return std::format("{} continues at offset {}, not {}", format_partition(origin), resume_offset, cursor);
}

void PartitionSet::seek_partitions(const ledger::Checkpoint& checkpoint,
                                   const std::map<broker::TopicPartition, Offset>& targets) {
  for (std::size_t index = 0; index < sources_.size(); ++index) {
    SourceState& input = sources_[index];
    const ledger::Position& position = checkpoint.positions[index];
    const auto target = targets.find({position.topic, position.partition});
    input.source.reset(target == targets.end() ? position : ledger::Position{.next_offset = target->second},
                       get_marked_count(checkpoint, index));
    if (target == targets.end()) continue;
    // A target that is not in the partition fails when it is read.
    input.source.resume();
    input.resume_offset.reset();
    input.unreadable_offset.reset();
    input.problem.reset();
  }
  for (auto& [partition, stored] : unopened_positions_) {
    const auto target = targets.find(partition);
    if (target != targets.end()) stored = {.position = {partition.topic, partition.partition, target->second}};
  }
}

void PartitionSet::set_closed(bool closed) {
  closed_ = closed;
  for (SourceState& input : sources_) input.source.set_closed(closed);
}

std::optional<std::string> PartitionSet::get_topic_problem(const Topic& topic) {
  if (!topic.metadata) return std::nullopt;
  const std::string& name = topic.known.name;
  if (!topic.metadata->info) return std::format("the topic {} is gone, with any records that were not yet read", name);
  if (topic.is_recreated()) {
    return std::format("the topic {} was deleted and recreated, so records that were not yet read are gone; {}", name,
                       gap_hint);
  }
  return std::nullopt;
}

// Every gap is named, since accepting one accepts them all.
std::optional<std::string> PartitionSet::get_problem() const {
  std::vector<std::string> problems;
  for (const Topic& topic : topics_) {
    if (auto problem = get_topic_problem(topic)) problems.push_back(std::move(*problem));
  }
  for (const SourceState& input : sources_) {
    if (input.problem) problems.push_back(*input.problem);
  }
  if (problems.empty()) return std::nullopt;
  return core::join(problems, ". ");
}

std::size_t PartitionSet::count_replay_keys() const {
  std::size_t count = 0;
  for (const SourceState& input : sources_) count += input.source.count_replay_keys();
  return count;
}

bool PartitionSet::is_caught_up() const {
  return !has_recreated_topic() && std::ranges::all_of(sources_, [](const SourceState& input) {
    return input.source.has_reached(input.target_offset);
  });
}

void PartitionSet::set_limits(const std::map<broker::TopicPartition, Offset>& ends) {
  for (SourceState& input : sources_) {
    const auto end = ends.find({input.source.get_origin().topic, input.source.get_origin().partition});
    if (end == ends.end()) continue;
    input.target_offset = std::max(end->second, input.source.get_next_offset());
    input.source.set_limit(input.target_offset);
    limited_topics_.insert(input.source.get_origin().topic);
  }
}

std::int64_t PartitionSet::compute_lag(const ledger::Checkpoint& checkpoint) const {
  std::int64_t lag = 0;
  for (std::size_t index = 0; index < checkpoint.positions.size(); ++index) {
    const ledger::Position& position = checkpoint.positions[index];
    for (const SourceState& input : sources_) {
      if (input.source.get_origin().partition == position.partition &&
          input.source.get_origin().topic == position.topic) {
        lag += std::max<Offset>(0, input.bounds.end - position.next_offset) +
               static_cast<std::int64_t>(get_marked_count(checkpoint, index));
      }
    }
  }
  return lag;
}

void PartitionSet::write_checkpoint(ledger::Checkpoint& checkpoint) const {
  for (const Topic& topic : topics_) {
    checkpoint.topics.push_back(topic.known);
    const ledger::Repartition& repartition = topic.gate.get_state();
    if (repartition.previous_partition_count > 0) checkpoint.repartitions.push_back(repartition);
  }
  for (const SourceState& input : sources_) {
    checkpoint.positions.push_back(input.source.get_position());
    checkpoint.unfinished_counts.push_back(input.source.get_replay_record_count());
  }
  lanes_.for_each([&](const KeyQueue& lane) {
    for (const UnfinishedRange& part : lane.get_unfinished()) {
      const auto input = std::ranges::find(sources_, part.source, [](const SourceState& each) { return &each.source; });
      checkpoint.positions[input - sources_.begin()].pending_keys.push_back(
          {part.from, lane.has_key() ? std::optional{ledger::compute_fingerprint(lane.get_key())} : std::nullopt});
      checkpoint.unfinished_counts[input - sources_.begin()] += part.count;
    }
  });
  for (const auto& [partition, stored] : unopened_positions_) {
    checkpoint.positions.push_back(stored.position);
    checkpoint.unfinished_counts.push_back(stored.marked_count);
  }
  const auto has_no_marks = [](const ledger::Position& position) { return position.pending_keys.empty(); };
  if (std::ranges::all_of(checkpoint.positions, has_no_marks)) checkpoint.unfinished_counts.clear();

  for (const ledger::PartitionOffset& record : skipped_records_) {
    const auto can_read_again = [&](const ledger::Position& position) {
      return position.topic == record.topic && position.partition == record.partition &&
             position.get_resume_offset() <= record.offset;
    };
    if (std::ranges::any_of(checkpoint.positions, can_read_again)) checkpoint.skipped_records.push_back(record);
  }
}

}  // namespace layby::subscription
