#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "broker/kafka/request.hpp"
#include "core/mutex.hpp"

namespace layby::broker::kafka {

/// The offsets and members of consumer groups. Backend documents the contracts. Thread-safe.
///
/// When a group's coordinator moves, a librdkafka client without a group.id crashes, and any client keeps using the old
/// coordinator. So this class has its own client, which has a group.id but never joins, and replaces it after an error.
class GroupClient {
 public:
  explicit GroupClient(std::shared_ptr<Cluster> cluster) : cluster_(std::move(cluster)) {}

  GroupOffsets fetch_offsets(const std::string& group, std::span<const TopicPartition> partitions,
                             const std::string& prefix);
  /// The writer and the prefix go into each offset's metadata. An empty prefix matches any.
  void commit_offsets(const std::string& group, const Offsets& offsets, const std::string& writer,
                      const std::string& prefix);
  /// None if there is no consumer group of that name.
  std::optional<int> find_member_count(const std::string& group);
  /// Whether a group for which `find_member_count` returns none has members, using only librdkafka's requests. Throws
  /// RefusedError if it exists and they cannot tell, as for a share group.
  bool probe_members(const std::string& group);

 private:
  using Send = std::function<void(rd_kafka_t*, Options*, rd_kafka_queue_t*)>;

  /// Null if the group has no offsets.
  PartitionList fetch_all_offsets(const std::string& group);
  /// Commits the offsets in `list`, and returns the broker's non-retriable error.
  KafkaError try_commit(const std::string& group, const rd_kafka_topic_partition_list_t& list);
  /// None if the broker's response to a commit of `offset` does not show whether the group has members.
  std::optional<bool> probe_with_commit(const std::string& group, const rd_kafka_topic_partition_t& offset);
  bool is_listed(const std::string& group);

  void send_request(const OperationContext& context, const std::string& group, const Send& send,
                    const std::function<KafkaError(rd_kafka_event_t*)>& read);
  std::shared_ptr<Client> get_client(const std::string& group);

  std::shared_ptr<Cluster> cluster_;
  /// False once the broker has stored a probe, which it does if offset.metadata.max.bytes is 32767 or more.
  std::atomic<bool> can_probe_ = true;
  core::Mutex mutex_;
  std::shared_ptr<Client> client_ LAYBY_GUARDED_BY(mutex_);
};

}  // namespace layby::broker::kafka
