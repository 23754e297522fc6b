#include "importer/dead_letter_router.hpp"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "broker/scan.hpp"
#include "importer/dead_letter.hpp"
#include "layby/error.hpp"

namespace layby::importer {
namespace {

constexpr int max_sampled_records = 2000;

std::optional<DeadLetterMetadata> try_parse_dead_letter(const RecordView& record) try {
  return parse_dead_letter(record);
} catch (const FormatError&) {
  return std::nullopt;
}

/// By source topic.
std::map<std::string, KeySample> sample_keys(broker::Backend& backend, const std::string& dead_letter_topic,
                                             std::span<const broker::Bounds> ranges,
                                             const std::optional<std::string>& consumer) {
  std::map<std::string, KeySample> samples;
  const auto reader = backend.create_reader({.poll_timeout = Duration{10}});
  for (Partition partition = 0; partition < std::ssize(ranges); ++partition) {
    int record_count = 0;
    broker::scan(*reader, {dead_letter_topic, partition}, ranges[partition], [&](const RecordView& record) {
      const auto metadata = try_parse_dead_letter(record);
      if (!metadata || !record.key || record.key->empty() || (consumer && metadata->consumer != consumer)) return true;
      samples[metadata->source.topic].emplace(*record.key, metadata->source.partition);
      return ++record_count < max_sampled_records;
    });
  }
  return samples;
}

}  // namespace

void DeadLetterRouter::select_routing(const std::string& dead_letter_topic, std::span<const broker::Bounds> ranges,
                                      const std::optional<std::string>& consumer) {
  const auto& shards = ledger_.get_shards();
  const bool is_resumed = std::ranges::any_of(shards, [&](const ImportProgressReader::Shard& shard) {
    return !shard.mark.target_offsets.empty() || shard.mark.completed_offsets != shards.front().mark.completed_offsets;
  });
  std::map<std::string, KeySample> samples;
  if (!is_resumed) samples = sample_keys(backend_, dead_letter_topic, ranges, consumer);
  for (const ledger::KnownTopic& topic : shards.front().checkpoint.topics) {
    routing_[topic.name] = is_resumed ? decode_routing(ledger_.get_routing_fields(topic.name))
                                      : infer_topic_routing(topic.name, samples[topic.name]);
  }
}

KeyRouting DeadLetterRouter::infer_topic_routing(const std::string& topic, const KeySample& sample) const {
  if (sample.empty()) return {};
  int previous_count = 0;
  for (const ImportProgressReader::Shard& shard : ledger_.get_shards()) {
    const auto repartition = std::ranges::find(shard.checkpoint.repartitions, topic, &ledger::Repartition::topic);
    if (repartition == shard.checkpoint.repartitions.end()) continue;
    // While keys may still move, the old shard has a key's earlier records and the new shard waits for its entry.
    if (!repartition->complete && repartition->entry_limits.empty()) return {};
    previous_count = repartition->previous_partition_count;
  }
  return infer_routing(sample, backend_.find_topic(topic).value_or(broker::TopicInfo{}).partition_count,
                       previous_count);
}

std::size_t DeadLetterRouter::get_shard(std::optional<std::string_view> key,
                                        const ledger::PartitionOffset& source) const {
  const auto routing = routing_.find(source.topic);
  const Partition partition =
      routing == routing_.end() ? source.partition : routing->second.get_partition(key, source.partition);
  return static_cast<std::size_t>(ledger_.get_shard_map().get_shard(partition));
}

std::vector<ledger::ImportBatch> DeadLetterRouter::make_routing_batches() const {
  std::vector<ledger::ImportBatch> batches;
  for (const auto& [topic, routing] : routing_) {
    ledger::Offsets stored = ledger_.get_routing_fields(topic);
    if (decode_routing(stored) == routing) continue;
    batches.push_back({.topic_id = ledger_.get_routing_mark_id(topic),
                       .start_offsets = std::move(stored),
                       .end_offsets = encode_routing(routing),
                       .ends_round = true});
  }
  return batches;
}

}  // namespace layby::importer
