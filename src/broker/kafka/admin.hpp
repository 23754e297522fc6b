#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "broker/kafka/new_topic_tracker.hpp"
#include "broker/kafka/request.hpp"
#include "broker/kafka/topic_config.hpp"
#include "broker/partition_health.hpp"

namespace layby::broker::kafka {

struct TopicDescription {
  /// Describe is denied, so it is unknown whether the topic exists.
  bool is_denied = false;
  /// The minimum over its partitions. 0 if it is missing or Describe is denied.
  int replica_count = 0;
  /// Empty if the broker does not report them.
  std::vector<rd_kafka_AclOperation_t> allowed_operations{};
};

/// Kafka's topic requests, with retries. Backend documents their contracts. Thread-safe.
class Admin {
 public:
  enum class CreationMode { create, validate_only };

  explicit Admin(std::shared_ptr<Cluster> cluster);

  /// Returns at least one.
  std::vector<Endpoint> list_brokers();

  bool create_topic(const TopicSpec& spec);
  /// Returns false if the topic exists.
  bool request_creation(const TopicSpec& spec, CreationMode mode);
  void delete_topic(const std::string& name);
  std::optional<TopicInfo> find_topic(const std::string& name);
  std::vector<std::string> list_topics();
  std::optional<UnavailablePartitions> find_unavailable_partitions(const std::string& name);
  TopicDescription inspect_topic(const std::string& name);
  TopicConfig get_topic_config(const std::string& name);
  /// Sets the properties in `changes`, and keeps the topic's others.
  void alter_config(const std::string& name, const TopicConfig& changes);

  /// `spec` is a time in milliseconds or an rd_kafka_OffsetSpec_t. The offset is -1 if all records are older.
  Offsets list_offsets(const std::string& topic, std::span<const Partition> partitions, std::int64_t spec,
                       Isolation isolation);
  void delete_records_below(const TopicPartition& partition, Offset offset);

 private:
  using Attempt = std::function<KafkaError(const Deadline&)>;

  struct Replication {
    int factor = 0;
    TopicConfig config;
  };

  /// Retries, and refreshes the metadata after a transport error. `topic` is empty for a request about the whole
  /// cluster.
  void retry_request(const OperationContext& context, const std::string& topic, const Attempt& attempt);
  void send_request(const std::string& topic, const Request& request);
  /// For a request that goes to the leaders of these partitions, of which there is at least one.
  void send_to_leaders(const std::string& topic, std::span<const Partition> partitions, const Request& request);
  void refresh_metadata(const std::string& topic, const Deadline& deadline);
  /// For a request that any broker can serve.
  Options* route_to_responsive_broker(Options* options) const;

  /// One attempt, which also refreshes librdkafka's cache of the topic's leaders.
  KafkaError describe_topic(const std::string& name, TopicInfo& info, const Deadline& deadline,
                            TopicDescription* description = nullptr);
  Request make_list_offsets_request(const Offsets& specs, Isolation isolation, Offsets& offsets);
  std::map<int, Endpoint> fetch_broker_endpoints();
  Replication choose_replication(const std::string& topic);
  KafkaError read_config(rd_kafka_ResourceType_t type, const std::string& name, TopicConfig& config,
                         const Deadline& deadline);
  /// Waits until the leader of every partition serves it.
  void wait_for_leaders(const std::string& name);

  Client client_;
  NewTopicTracker new_topics_;
  /// The broker that served the latest metadata refresh. With -1, librdkafka uses the controller, even if it is down.
  std::atomic<std::int32_t> responsive_broker_id_ = -1;
};

}  // namespace layby::broker::kafka
