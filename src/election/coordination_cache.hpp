#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "broker/partition_follower.hpp"
#include "election/codec.hpp"

namespace layby::election {

broker::TopicSpec make_topic_spec(const Names& names);

/// Creates the coordination topic if it is missing.
broker::TopicInfo ensure_topic(broker::Backend& backend);

/// Caches the latest record of each key in selected partitions of the coordination topic, and owns their reader. It
/// reads uncommitted: an open transaction of another role would hide renewals, and a lease affects only timing.
/// Not thread-safe.
class CoordinationCache {
 public:
  using Listener = std::function<void(const DecodedRecord&)>;

  /// `on_ready` signals, from another thread, that `poll` may return records.
  CoordinationCache(broker::Backend& backend, broker::TopicInfo topic, std::function<void()> on_ready);

  /// Requests the topic's metadata: true if the topic was recreated or has gained partitions.
  [[nodiscard]] bool has_topic_changed() const;
  [[nodiscard]] int partition_count() const { return topic_.partition_count; }
  [[nodiscard]] Partition get_partition(const Role& role) const;

  /// Adds `partitions` to those that `poll` reads, and returns their current bounds.
  broker::PartitionBounds add_partitions(std::span<const Partition> partitions);
  /// Applies at most one fetched batch per partition, without blocking. Returns false if there was none.
  bool poll(const Listener& listener = {});
  /// Every record of `partition` below this offset has been applied.
  [[nodiscard]] Offset get_position(Partition partition) const { return followers_.at(partition).get_position(); }

  /// In offset order.
  [[nodiscard]] std::vector<Record> get_records(const Role& role) const;
  /// -1 if the role has no record.
  [[nodiscard]] Offset find_last_offset(const Role& role) const;
  /// The roles that have a member or a lease.
  [[nodiscard]] std::vector<Role> list_roles() const;

 private:
  struct RoleRecords {
    std::map<std::optional<MemberId>, Record> records;
    Offset last_offset = -1;
  };

  [[nodiscard]] const std::string& topic_name() const { return backend_.get_names().coordination_topic; }
  void store_record(const DecodedRecord& decoded, Record record);

  broker::Backend& backend_;
  broker::TopicInfo topic_;
  std::function<void()> on_ready_;
  std::unique_ptr<broker::Reader> reader_;
  std::map<Partition, broker::PartitionFollower> followers_;
  std::map<Role, RoleRecords> roles_;
};

}  // namespace layby::election
