#include "election/coordination_cache.hpp"

#include <algorithm>
#include <format>
#include <utility>

#include "broker/partitioner.hpp"
#include "core/topic_id.hpp"

namespace layby::election {

broker::TopicSpec make_topic_spec(const Names& names) {
  return {.name = names.coordination_topic, .partition_count = 16, .compacted = true};
}

broker::TopicInfo ensure_topic(broker::Backend& backend) {
  const std::string& topic_name = backend.get_names().coordination_topic;
  if (auto topic = backend.find_topic(topic_name)) return *topic;
  backend.create_topic(make_topic_spec(backend.get_names()));
  if (auto topic = backend.find_topic(topic_name)) return *topic;
  throw BrokerError(std::format("the topic {} was created, but the metadata of {} does not list it yet", topic_name,
                                backend.get_address()));
}

CoordinationCache::CoordinationCache(broker::Backend& backend, broker::TopicInfo topic, std::function<void()> on_ready)
    : backend_(backend),
      topic_(std::move(topic)),
      on_ready_(std::move(on_ready)),
      reader_(backend.create_reader({.isolation = broker::Isolation::uncommitted})) {}

bool CoordinationCache::has_topic_changed() const {
  const auto topic = backend_.find_topic(topic_name());
  return !topic || !core::is_same_topic(topic_.id, topic->id) || topic->partition_count != topic_.partition_count;
}

Partition CoordinationCache::get_partition(const Role& role) const {
  return broker::get_key_partition(role.str(), topic_.partition_count);
}

broker::PartitionBounds CoordinationCache::add_partitions(std::span<const Partition> partitions) {
  auto partition_bounds = backend_.get_partition_bounds(topic_name(), partitions, broker::Isolation::uncommitted);
  for (const auto& [partition, bounds] : partition_bounds) {
    followers_.try_emplace(partition, *reader_, broker::TopicPartition{topic_name(), partition}, bounds.start,
                           on_ready_);
  }
  return partition_bounds;
}

bool CoordinationCache::poll(const Listener& listener) {
  bool advanced = false;
  for (auto& [partition, follower] : followers_) {
    advanced |= follower.poll_records([&](const RecordView& view) {
      Record record = view.copy(topic_name(), partition);
      const auto decoded = decode_record(record);
      // Offsets of different partitions cannot be compared, so a role's records in another partition are ignored.
      if (!decoded || get_partition(decoded->key.role) != partition) return;
      store_record(*decoded, std::move(record));
      if (listener) listener(*decoded);
    });
  }
  return advanced;
}

void CoordinationCache::store_record(const DecodedRecord& decoded, Record record) {
  auto& [records, last_offset] = roles_[decoded.key.role];
  last_offset = decoded.offset;
  // A lease's tombstone is kept, because it invalidates the claims before it.
  if (decoded.key.member && is_tombstone(record.value)) {
    records.erase(decoded.key.member);
  } else {
    records.insert_or_assign(decoded.key.member, std::move(record));
  }
}

std::vector<Record> CoordinationCache::get_records(const Role& role) const {
  std::vector<Record> records;
  if (const auto entry = roles_.find(role); entry != roles_.end()) {
    for (const auto& [member, record] : entry->second.records) records.push_back(record);
  }
  std::ranges::sort(records, {}, &Record::offset);
  return records;
}

Offset CoordinationCache::find_last_offset(const Role& role) const {
  const auto entry = roles_.find(role);
  return entry == roles_.end() ? -1 : entry->second.last_offset;
}

std::vector<Role> CoordinationCache::list_roles() const {
  std::vector<Role> roles;
  for (const auto& [role, role_records] : roles_) {
    const auto has_value = [](const auto& item) { return !is_tombstone(item.second.value); };
    if (std::ranges::any_of(role_records.records, has_value)) roles.push_back(role);
  }
  return roles;
}

}  // namespace layby::election
