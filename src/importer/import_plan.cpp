#include "importer/import_plan.hpp"

#include <algorithm>
#include <format>
#include <utility>

#include "broker/scan.hpp"
#include "core/text.hpp"
#include "importer/dead_letter.hpp"
#include "ledger/held.hpp"

namespace layby::importer {
namespace {

Offset get_offset(const ledger::Offsets& offsets, Partition partition) {
  return partition < std::ssize(offsets) ? offsets[partition] : 0;
}

// The names come from the records, so their number needs a bound.
void count_record(std::map<std::string, ImportSummary::RecordGroup>& groups, const std::string& name,
                  Partition partition, Offset offset) {
  constexpr std::size_t max_group_count = 100;
  const bool has_capacity = groups.size() < max_group_count || groups.contains(name);
  ++groups.try_emplace(has_capacity ? name : "(others)", ImportSummary::RecordGroup{0, partition, offset})
        .first->second.count;
}

}  // namespace

ImportPlan::ImportPlan(broker::Backend& backend, const ImportOptions& options, const ImportProgressReader& ledger,
                       const ledger::Offsets& end_offsets, const ProgressCallback& progress)
    : options_(options), ledger_(ledger), router_(backend, ledger), origins_(backend, options, ledger) {
  std::vector<broker::Bounds> ranges;
  std::uint64_t total = 0;
  for (Partition partition = 0; partition < std::ssize(end_offsets); ++partition) {
    broker::Bounds range = backend.get_bounds({options_.from_topic, partition}, broker::Isolation::committed);
    range.end = std::max(range.start, end_offsets[partition]);
    // Another run's round can end later, and must be finished whole.
    for (const auto& shard : ledger_.get_shards())
      range.end = std::max(range.end, get_offset(shard.mark.target_offsets, partition));
    Offset imported_end = range.end;
    for (const auto& shard : ledger_.get_shards())
      imported_end = std::min(imported_end, get_offset(shard.mark.completed_offsets, partition));
    range.start = std::max(range.start, imported_end);
    total += range.end - range.start;
    ranges.push_back(range);
  }
  plan_rounds(end_offsets);
  router_.select_routing(options_.from_topic, ranges, options_.consumer);

  const auto reader = backend.create_reader({.poll_timeout = Duration{10}});
  std::uint64_t scanned_count = 0;
  for (Partition partition = 0; partition < std::ssize(end_offsets); ++partition) {
    const broker::Bounds range = ranges[partition];
    broker::scan(*reader, {options_.from_topic, partition}, range, [&](const RecordView& record) {
      try {
        add_letter(partition, record);
      } catch (const FormatError& error) {
        count_record(summary_.unusable, error.what(), partition, record.offset);
      }
      progress(scanned_count + (record.offset - range.start), total);
      return true;
    });
    scanned_count += range.end - range.start;
  }
  progress(total, total);
}

void ImportPlan::plan_rounds(const ledger::Offsets& end_offsets) {
  int number = 0;
  for (const auto& [checkpoint, standing, mark] : ledger_.get_shards()) {
    std::deque<Round>& rounds = shards_.emplace_back(ShardPlan{mark}).rounds;
    if (!mark.target_offsets.empty())
      rounds.push_back({mark.completed_offsets, mark.target_offsets, mark.last_position, number++});
    const ledger::Offsets& from = mark.target_offsets.empty() ? mark.completed_offsets : mark.target_offsets;
    ledger::Offsets to = end_offsets;
    to.resize(std::max(to.size(), from.size()));
    for (Partition partition = 0; partition < std::ssize(to); ++partition)
      to[partition] = std::max(to[partition], get_offset(from, partition));
    if (to != from) rounds.push_back({from, std::move(to), std::nullopt, number++});
  }
}

void ImportPlan::add_letter(Partition partition, const RecordView& record) {
  const DeadLetterMetadata metadata = parse_dead_letter(record);
  const ledger::PartitionOffset& position = metadata.source;
  if (options_.consumer && metadata.consumer != options_.consumer) {
    ++summary_.other_consumer_count;
    return;
  }
  const auto& source = origins_.resolve_origin(position);
  const auto& rounds = shards_[router_.get_shard(record.key, position)].rounds;
  const auto round = std::ranges::find_if(rounds, [&](const Round& candidate) {
    return record.offset >= get_offset(candidate.from, partition) &&
           record.offset < get_offset(candidate.to, partition);
  });
  if (round == rounds.end() || position <= round->last) return;
  if (!options_.repeat && position.offset >= source.start && position.offset < source.end) {
    throw FormatError("the subscription reads it from its source too; the repeat option imports it anyway");
  }

  // A record past the source's end is from an earlier topic of that name, and must not have the id of a future record.
  const Origin origin{.topic = position.topic,
                      .topic_id = position.offset < source.end ? source.topic_id : ledger_.get_mark_id(),
                      .partition = position.partition};
  const RecordView original{position.offset, metadata.timestamp, record.key, record.value, metadata.headers};
  // Kafka reports -1 for a record without a timestamp.
  const Time failed_at = record.timestamp < Time{} ? SystemClock{}.now() : record.timestamp;
  if (!sorter_.add_letter(round->number, position,
                          {ledger::encode_held(origin, original), metadata.reason, failed_at})) {
    ++summary_.duplicate_count;
    return;
  }
  ++summary_.record_count;
  count_record(summary_.topics, position.topic, partition, record.offset);
  if (metadata.consumer)
    count_record(summary_.consumers, core::truncate_utf8(*metadata.consumer, 256), partition, record.offset);
}

bool ImportPlan::is_current() const {
  return std::ranges::equal(ledger_.get_shards(), shards_, {}, &ImportProgressReader::Shard::mark, &ShardPlan::mark);
}

ImportPlan::Batch ImportPlan::take_batch(Partition shard) {
  std::deque<Round>& rounds = shards_[shard].rounds;
  Round& round = rounds.front();
  Batch batch{.content = {ledger_.get_mark_id(), round.from, round.to, round.last}};
  batch.last = round.last = sorter_.fill_batch(round.number, batch.content);
  if (batch.content.ends_round) rounds.pop_front();
  return batch;
}

}  // namespace layby::importer
