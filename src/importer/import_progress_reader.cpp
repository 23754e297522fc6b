#include "importer/import_progress_reader.hpp"

#include <algorithm>
#include <format>
#include <optional>
#include <string_view>

#include "core/topic_id.hpp"
#include "importer/key_routing.hpp"
#include "ledger/record_decoder.hpp"

namespace layby::importer {

using namespace std::chrono_literals;

ImportProgressReader::ImportProgressReader(broker::Backend& backend, const SubscriptionId& subscription,
                                           const std::string& topic, const std::string& topic_id)
    : backend_(backend),
      topic_(ledger::Topics{backend.get_names(), subscription}.ledger()),
      name_based_id_("name." + topic),
      mark_id_(topic_id == core::null_topic_id ? name_based_id_ : topic_id),
      reader_(backend.create_reader({.poll_timeout = 10ms})) {
  shards_.resize(backend.find_topic(topic_).value_or(broker::TopicInfo{}).partition_count);
  for (Partition shard = 0; shard < std::ssize(shards_); ++shard) {
    const broker::TopicPartition partition{topic_, shard};
    followers_.emplace_back(*reader_, partition, backend.get_bounds(partition, broker::Isolation::uncommitted).start,
                            [this] { ready_.notify(); });
  }
  catch_up();
  if (shards_.empty() || shards_.front().checkpoint.topics.empty()) {
    throw RefusedError(std::format("there is no subscription {} on {}: check its name, or start it with layby run",
                                   subscription.text(), backend.get_address()));
  }
}

bool ImportProgressReader::has_ambiguous_mark() const {
  return has_null_id_mark_ && mark_id_ == name_based_id_ &&
         std::ranges::all_of(shards_, [](const Shard& shard) { return shard.mark == ledger::ImportProgress{}; });
}

std::string ImportProgressReader::get_routing_mark_id(const std::string& source_topic) const {
  return std::format("{}{}.{}", routing_mark_prefix, mark_id_, source_topic);
}

ledger::Offsets ImportProgressReader::get_routing_fields(const std::string& source_topic) const {
  const auto fields = routing_fields_.find(get_routing_mark_id(source_topic));
  return fields == routing_fields_.end() ? ledger::Offsets{} : fields->second;
}

void ImportProgressReader::catch_up() {
  for (Partition shard = 0; shard < std::ssize(shards_); ++shard) {
    const Offset end = backend_.get_bounds({topic_, shard}, broker::Isolation::uncommitted).end;
    while (followers_[shard].get_position() < end) {
      if (poll_or_wait(broker::PartitionFollower::stall_timeout)) continue;
      throw BrokerError(std::format("reading {} stalled: the broker is down, or a transaction is still open", topic_));
    }
  }
}

bool ImportProgressReader::poll_or_wait(Duration timeout) { return poll_shards() || ready_.wait_for(timeout); }

bool ImportProgressReader::poll_shards() {
  bool has_advanced = false;
  for (std::size_t shard = 0; shard < followers_.size(); ++shard) {
    has_advanced |= followers_[shard].poll_records([&](const RecordView& record) {
      const ledger::LedgerRecord decoded = ledger::decode_record(record);
      if (const auto* lifecycle = std::get_if<ledger::LifecycleState>(&decoded)) shards_[shard].standing = *lifecycle;
      if (const auto* checkpoint = std::get_if<ledger::Checkpoint>(&decoded)) shards_[shard].checkpoint = *checkpoint;
      const auto* imported = std::get_if<ledger::ImportProgressRecord>(&decoded);
      if (imported == nullptr) return;
      const std::string id{imported->topic_id};
      if (id == core::null_topic_id) has_null_id_mark_ = true;
      if (id == name_based_id_) mark_id_ = name_based_id_;
      if (id == mark_id_) shards_[shard].mark = imported->progress;
      if (id.starts_with(routing_mark_prefix)) routing_fields_[id] = imported->progress.completed_offsets;
    });
  }
  return has_advanced;
}

}  // namespace layby::importer
